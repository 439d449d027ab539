from hepnets.cli import main

main()
