# From the repository's root:  docker build -f docker/Dockerfile -t mcdrop .
ARG BASE=docker.io/library/debian:bookworm-slim

FROM $BASE AS build
WORKDIR /src
# The packages have a layer of their own, which outlasts changes to the code.
COPY tools/install-packages tools/
COPY mk/setup.mk mk/
RUN tools/install-packages make && make -f mk/setup.mk setup
COPY . .
RUN make -j"$(nproc)" image-root DESTDIR=/image

# The program and its libraries alone: no shell, and nothing that its user may write to.
FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/usr/bin MCD_HOST=0.0.0.0
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s CMD ["mcdrop", "health"]
ENTRYPOINT ["mcdrop"]
CMD ["serve"]
