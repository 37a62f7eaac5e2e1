"""What the frozen app's two programs run. A program's name says which it is."""

import sys
from pathlib import Path

from semfp.edition import WORKER_FLAG

if sys.argv[1:] == [WORKER_FLAG]:
    from semfp.worker import serve as main
elif Path(sys.executable).stem == "semfp-gui":
    from semfp_gui.launch import main
else:
    from semfp.cli import main

main()
