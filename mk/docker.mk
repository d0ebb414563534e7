# The container image, and the tests of what is in docker/.
#
#   make image           builds the image with buildah; needs root
#   make test-image      builds it and runs it
#   make test-deploy     HAProxy on loopback, the alert rules, the compose file, the Kubernetes manifests
#   make soak-balancer   the long form of the HAProxy tests
#   make sizing          measures the table in docs/operations.md
#
# The image is built on a Debian from debootstrap, so no registry is needed. IMAGE_BASE names another.

IMAGE ?= localhost/mcdrop:$(VERSION)
IMAGE_BASE ?= localhost/mcdrop-base
# These settings work where there are neither user namespaces nor overlay mounts, as inside a container.
BUILDAH ?= env BUILDAH_ISOLATION=chroot buildah --storage-driver vfs

DEPLOY_TOOLS ?= build/deploy-tools
CONDA_PACKAGES := kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 docker-compose=5.5.1
WITH_DEPLOY_TOOLS = PATH="$(abspath $(DEPLOY_TOOLS))/bin:$$PATH:/usr/sbin"

.PHONY: image-root image image-base test-image deploy-tools test-deploy soak soak-balancer sizing

# The whole file system of the image, in DESTDIR.
image-root: $(BUILD)/mcdrop $(BUILD)/mcdrop-needs
	install -D -s $< $(or $(DESTDIR),$(error image-root needs a DESTDIR))/usr/bin/mcdrop
	install -D -m 644 LICENSE $(DESTDIR)/usr/share/doc/mcdrop/copyright
	docker/copy-libraries $(BUILD)/mcdrop-needs $(DESTDIR)

image-base: build/debian-bookworm.tar
	container=$$($(BUILDAH) from scratch) && $(BUILDAH) add --quiet $$container $< / && \
		$(BUILDAH) commit --quiet --rm $$container localhost/mcdrop-base

image: $(if $(filter localhost/mcdrop-base,$(IMAGE_BASE)),image-base)
	$(BUILDAH) build --format docker --build-arg BASE=$(IMAGE_BASE) --file docker/Dockerfile --tag $(IMAGE) .

image image-base: | setup-buildah
.PHONY: setup-buildah
setup-buildah:
	@$(call install_packages,buildah)

test-image: image python-packages
	BUILDAH='$(BUILDAH)' IMAGE=$(IMAGE) $(PYTEST) -s tests/install/test_image.py

$(DEPLOY_TOOLS)/bin/kubectl:
	micromamba create --quiet --yes --prefix $(abspath $(DEPLOY_TOOLS)) --channel conda-forge $(CONDA_PACKAGES)

# Unpacked, since installing Debian 12's package would start a Prometheus server. Later ones split it.
$(DEPLOY_TOOLS)/bin/promtool:
	mkdir -p $(@D) && cd $(@D) && \
		apt-get download -qq $$(apt-cache pkgnames promtool | grep -x promtool || echo prometheus) && \
		dpkg-deb --fsys-tarfile prom*.deb | tar -x --strip-components 3 ./usr/bin/promtool && rm prom*.deb

# Without micromamba, the tests of Kubernetes and Compose use the tools on the PATH, or say that they skipped.
deploy-tools: $(if $(shell command -v micromamba),$(DEPLOY_TOOLS)/bin/kubectl)
	@$(call install_packages,haproxy)
	@$(MAKE) --silent $(DEPLOY_TOOLS)/bin/promtool

test-deploy: test-ready deploy-tools
	$(WITH_DEPLOY_TOOLS) $(PYTEST) tests/deploy

soak: soak-balancer
soak-balancer: test-ready
	@$(call install_packages,haproxy)
	SOAK=1 $(WITH_DEPLOY_TOOLS) $(PYTEST) -s tests/deploy/test_balancer.py

sizing: test-ready
	@$(call install_packages,wrk)
	@MCDROP=$(BUILD)/mcdrop PYTHONPATH=tests $(VENV)/bin/python tests/deploy/sizing.py
