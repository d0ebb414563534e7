#   make install, make uninstall   the program, its man page and its manual, under DESTDIR and PREFIX
#   make deb                       a package for this release of Debian or Ubuntu, in BUILD
#   make test-install              tries both, and the README's commands
#   make test-clean-root           `make run`, `make test` and the package on a minimal Debian; needs root

PREFIX ?= /usr/local
DEBIAN_RELEASE ?= bookworm
INSTALL_DOCS = $(DESTDIR)$(PREFIX)/share/doc/mcdrop

.PHONY: install uninstall deb test-install test-clean-root

$(BUILD)/mcdrop.1: $(BUILD)/mcdrop packaging/make-man-page packaging/man-page-end.roff
	packaging/make-man-page $< >$@

install: $(BUILD)/mcdrop $(BUILD)/mcdrop.1
	install -D $(BUILD)/mcdrop "$(DESTDIR)$(PREFIX)/bin/mcdrop"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" $(BUILD)/mcdrop.1
	install -D -m 644 -t "$(INSTALL_DOCS)" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(INSTALL_DOCS)/docs" docs/*.*
	install -D -m 644 -t "$(INSTALL_DOCS)/docs/guides" docs/guides/*
	install -D -m 644 -t "$(INSTALL_DOCS)/examples" examples/*

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/mcdrop" "$(DESTDIR)$(PREFIX)/share/man/man1/mcdrop.1"
	rm -rf "$(INSTALL_DOCS)"

# mcdrop loads OpenBLAS and HDF5 with dlopen, which hides them from ldd and dpkg-shlibdeps. This copy is
# linked to them, only so that those tools can list all that it needs.
$(BUILD)/mcdrop-needs: $(CLI_OBJECTS) $(LIBRARIES)
	$(LINK) $(MC_LDLIBS) -Wl,--no-as-needed $(shell pkg-config --libs openblas hdf5)

deb:
	@$(call install_packages,$(BUILD_PACKAGES) dpkg-dev)
	rm -rf $(BUILD)/deb
	@$(MAKE) $(PARALLEL) $(BUILD)/mcdrop-needs install DESTDIR=$(BUILD)/deb/root PREFIX=/usr
	packaging/make-deb $(VERSION) $(BUILD)

test-install: test-ready
	@$(call install_packages,dpkg-dev git man-db)
	$(PYTEST) tests/install/test_install.py tests/install/test_readme.py

# A minimal Debian, as a newcomer or an image starts with.
build/debian-%.tar:
	@$(call install_packages,debootstrap debian-archive-keyring)
	rm -rf $(basename $@) && mkdir -p $(basename $@)
	debootstrap --variant=minbase $* $(basename $@) >$(basename $@).log
	tar -cf $@ -C $(basename $@) --exclude '*.deb' .
	rm -rf $(basename $@)

test-clean-root: build/debian-$(DEBIAN_RELEASE).tar python-packages
	CLEAN_ROOT=$< $(PYTEST) -s tests/install/test_clean_root.py
