from kaldi_doctor.cli import main

main()
