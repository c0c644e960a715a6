from clinml.cli import main

main()
