from pcatool.cli.main import main

main()
