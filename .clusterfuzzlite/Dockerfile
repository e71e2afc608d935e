# The shim needs a C++20 standard library, which the image of Ubuntu 20.04 lacks.
FROM gcr.io/oss-fuzz-base/base-builder-rust:ubuntu-24-04
RUN apt-get update && apt-get install --yes g++ tzdata
COPY . $SRC/classad-diff
WORKDIR $SRC/classad-diff
COPY .clusterfuzzlite/build.sh $SRC/
