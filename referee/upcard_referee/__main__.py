from upcard_referee.cli import main

main()
