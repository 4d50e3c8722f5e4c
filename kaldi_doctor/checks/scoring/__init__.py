"""The files of a data directory that scoring reads: trials, rttm, reco2num_spk, stm and ctm."""
