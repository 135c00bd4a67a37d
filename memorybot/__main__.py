from memorybot.cli.main import main

main()
