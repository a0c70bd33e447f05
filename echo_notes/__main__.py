from echo_notes.cli import main

main()
