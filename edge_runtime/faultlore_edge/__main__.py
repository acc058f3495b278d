"""`python -m faultlore_edge` is `faultlore`."""

import sys

from faultlore_edge.cli import main

sys.exit(main())
