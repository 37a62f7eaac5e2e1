from semfp.cli import main

main()
