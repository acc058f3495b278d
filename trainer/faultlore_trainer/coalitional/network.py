"""One convolutional autoencoder."""

from torch import Tensor, nn

CHANNELS, KERNELS, STRIDES = (8, 5, 3), (20, 10, 5), (4, 2, 1)
DENSE, LATENT = 100, 20
SLOPE = 0.01


class Autoencoder(nn.Module):
    """Reconstructs (cycles, sensors, bins) amplitudes that were scaled to [0, 1].

    The coalitional configuration gives each sensor its own, so there `sensors` is 1.
    """

    def __init__(self, sensors: int, bins: int, depth: int, capacity: float) -> None:
        super().__init__()

        def scaled(size: int) -> int:
            return max(1, round(size * capacity))

        down: list[nn.Module] = []
        up: list[nn.Module] = []
        channels, length = sensors, bins
        for level in range(depth):
            out, stride = scaled(CHANNELS[level]), STRIDES[level]
            kernel = min(scaled(KERNELS[level]), length)
            strides, left_over = divmod(length - kernel, stride)
            down += [nn.Conv1d(channels, out, kernel, stride), nn.LeakyReLU(SLOPE)]
            mirror = nn.ConvTranspose1d(out, channels, kernel, stride, output_padding=left_over)
            up = [mirror, nn.LeakyReLU(SLOPE) if level else nn.Sigmoid(), *up]
            channels, length = out, strides + 1
        flat, dense, latent = channels * length, scaled(DENSE), scaled(LATENT)
        middle: list[nn.Module] = []
        for inputs, outputs in (flat, dense), (dense, latent), (latent, dense), (dense, flat):
            middle += [nn.Linear(inputs, outputs), nn.LeakyReLU(SLOPE)]
        unflatten = nn.Unflatten(1, (channels, length))
        self.layers = nn.Sequential(*down, nn.Flatten(), *middle, unflatten, *up)

    def forward(self, amplitudes: Tensor) -> Tensor:
        """Each bin's negative log-likelihood under a unit-variance Gaussian, less its constant."""
        reconstructed: Tensor = self.layers(amplitudes)
        return (reconstructed - amplitudes).square() / 2
