from semfp_gui.app import main

main()
