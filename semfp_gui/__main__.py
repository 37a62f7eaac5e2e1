from semfp_gui.launch import main

main()
