from kaldi_doctor.cli.main import main

main()
