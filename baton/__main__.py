from baton.fronts.cli import main

main()
