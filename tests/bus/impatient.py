"""`comity`, which says what it is waiting for after a moment rather than after seconds."""

import comity.cli.open
import comity.local.remote
from comity.cli.main import main

if __name__ == "__main__":
    assert min(comity.cli.open._QUIET_S, comity.local.remote._QUIET_S) > 1
    comity.cli.open._QUIET_S = comity.local.remote._QUIET_S = 0.2
    main()
