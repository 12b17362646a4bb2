from outdomain.cli import main

main()
