"""The BDMAFF recipe (Zhao, Yue and Zhao). Equation numbers are the paper's."""
