from hfpn_studio.cli import main

main()
