import socket

from faultlore_edge.broker import MESSAGES_PER_POLL, BrokerOptions, Link

CONNACK, MESSAGE = b"\x20\x02\x00\x00", b"\x30\x04\x00\x01tx"


def test_a_flooded_link_yields_even_while_its_acknowledgements_are_stuck_behind_the_flood():
    received, unacknowledged = [], 10
    with socket.create_server(("127.0.0.1", 0)) as door:
        url = f"mqtt://127.0.0.1:{door.getsockname()[1]}"
        with Link(BrokerOptions(url), on_message=lambda *message: received.append(message)) as link:
            link.poll(0)
            with door.accept()[0] as broker:
                broker.sendall(CONNACK)
                link.wait_ready(60)
                for _ in range(unacknowledged):
                    link.publish("status", "{}", qos=1)
                broker.sendall(MESSAGE * 4 * MESSAGES_PER_POLL)
                link.poll(60)
    assert 0 < len(received) <= MESSAGES_PER_POLL + unacknowledged
