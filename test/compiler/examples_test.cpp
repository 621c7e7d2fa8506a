// The examples that use annotations.
#include <catch2/catch.hpp>

#include "project.h"

using Catch::Contains;
using mayfly::test::Project;

TEST_CASE("the libpng example builds with autoconf, passes warnings on, and survives a broken file") {
  const Project project;
  // Writes a picture, and the pixels that libpng natively reads from a copy whose gamma chunk is damaged.
  project.write("native.c", R"(#include <png.h>
    #include <stdlib.h>
    static unsigned char pixels[200 * 300 * 4];
    int main(int argc, char** argv) {
      png_image image = {.version = PNG_IMAGE_VERSION, .width = 200, .height = 300, .format = PNG_FORMAT_RGBA};
      for (size_t i = 0; argc == 1 && i < sizeof pixels; ++i) pixels[i] = i * i >> 9;
      if (argc == 1) return !png_image_write_to_stdio(&image, stdout, 0, pixels, 0, NULL);
      if (!png_image_begin_read_from_file(&image, argv[1]) || !png_image_finish_read(&image, NULL, pixels, 0, NULL)) abort();
      return !fwrite(pixels, sizeof pixels, 1, stdout);
    })");
  project.run(R"(
    cp "$SOURCE"/examples/png/* . && autoreconf --install && ./configure && make
    $CLANG native.c -lpng -o native && ./native >good.png
    cp good.png warns.png && printf '\x02' | dd of=warns.png bs=1 seek=41 conv=notrunc
    head -c 500 good.png >broken.png)");
  CHECK_THAT(project.run("./png2pam warns.png | tail -c 240000 | cmp - <(./native warns.png)"),
             Contains("libpng warning: "));
  CHECK_THAT(project.fail("./png2pam broken.png good.png >after"),
             Contains("broken.png: decode_png failed") && Contains("the file ends early"));
  project.run("./png2pam good.png | cmp - after");
}

TEST_CASE("the AES example agrees with the openssl command") {
  const Project project;
  project.run(
      "key=000102030405060708090a0b0c0d0e0f iv=ffeeddccbbaa99887766554433221100\n"
      "for size in 0 15 16384 100001; do\n"
      "  head -c $size \"$BUILD/examples/aes\" >plain\n"
      "  \"$BUILD/examples/aes\" $key $iv <plain | cmp - <(openssl enc -aes-128-cbc -K $key -iv $iv <plain)\n"
      "done");
  CHECK_THAT(project.fail("\"$BUILD/examples/aes\" 00 11"), Contains("usage"));
}

TEST_CASE("the HTTP example serves curl and wrk, and nothing outside its folder") {
  const Project project;
  const std::string output = project.run(R"sh(
    mkdir www && echo hello >www/index.html && cp "$BUILD/examples/http" www/large && echo secret >secret
    mkfifo address
    timeout 120 "$BUILD/examples/http" www 0 >address 2>log &
    trap "kill $!" EXIT
    read -r url <address
    get() { curl --silent --noproxy '*' --max-time 30 --path-as-is "$@"; }
    get "$url"
    get "${url}large" | cmp - www/large
    for path in missing ../secret "$PWD/secret"; do get --write-out '%{http_code} ' "$url$path"; done
    wrk --threads 1 --connections 4 --duration 1 --timeout 30 "$url"
    get "$url")sh");
  CHECK_THAT(output, Catch::StartsWith("hello\n404 403 403 ") && Catch::EndsWith("hello\n"));
  CHECK_THAT(output, Contains("Requests/sec") && !Contains(" 0 requests") && !Contains("Non-2xx"));
}
