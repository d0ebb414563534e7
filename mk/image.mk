# Image files.

PACKAGES += libpng
