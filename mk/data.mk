# Data files, training and calibration.

MC_LDLIBS += -lcsv

# GCC 12 vectorises a loop of unknown length only at -O3.
$(call objects,core/data/element.c): FILE_CFLAGS := -O3
