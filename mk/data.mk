# Data files, training and calibration.

MC_LDLIBS += -lcsv

# GCC 12 vectorises a loop of unknown length only at -O3, and one with a square root or a choice between floats
# only when errno and traps don't matter.
$(call objects,core/data/element.c core/train/scaling.c core/train/network.c): FILE_CFLAGS := -O3
$(call objects,core/train/loops.c): FILE_CFLAGS := -O3 -ffp-contract=fast -fno-math-errno -fno-trapping-math

$(call objects,cli/report/page.c): cli/report/style.css
