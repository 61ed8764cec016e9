from svmstruct.cli import run

run()
