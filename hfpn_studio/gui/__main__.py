import sys

from hfpn_studio.gui import main

sys.exit(main())
