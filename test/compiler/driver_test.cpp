// mayfly-cc in the place of cc.
#include <catch2/catch.hpp>

#include "project.h"

using Catch::Contains;
using mayfly::test::Project;

namespace {

/// Two files, whose program prints `expected` only if f is isolated, and sees a static global of the other file.
struct TwoFiles : Project {
  TwoFiles() {
    write("lib.h",
          "#include <virtine.h>\nvoid set(int value);\nint next(void);\n"
          "virtine int f(virtine_str const char* text);\n");
    write("lib.c",
          "static int number;\nvoid set(int value) { number = value; }\nint next(void) { return ++number; }\n");
    write_source("f.c",
                 "#include \"lib.h\"\nint f(const char* text) { if (!*text) abort(); return next() + atoi(text); }");
    write_source("main.c", R"(#include "lib.h"
      int main(void) {
        int value = 0;
        enum virtine_status status;
        set(40);
        value = f("1");
        status = virtine_try(value = f(""));
        printf("%d %d %d ", value, (int)status, (int)virtine_last_status());
        printf("%d\n", next());
        return 0;
      })");
  }

  static constexpr const char* expected = "42 1 1 41\n";
};

}  // namespace

TEST_CASE_METHOD(TwoFiles, "the usual flags work") {
  const std::string flags =
      GENERATE("-O0", "-O1 -g", "-O3 -g3 -march=native", "-Os -fPIC -fvisibility=hidden", "-O2 -flto",
               "-O2 -flto=thin -g -fuse-ld=lld", "-O2 -ffunction-sections -Wl,--gc-sections -s",
               "-std=c99 -pedantic -Wall -Wextra -Wshadow -Wconversion -Werror", "-std=gnu89 -fcommon -no-pie",
               "-O2 -fstack-protector-all -D_FORTIFY_SOURCE=2 -Wl,-z,now", "-O2 -save-temps",
               "-g -gsplit-dwarf -fexceptions", "-fuse-ld=gold -Wl,--as-needed", "--coverage",
               "-fprofile-instr-generate -fcoverage-mapping", "-fsanitize=undefined");
  CAPTURE(flags);
  // Under AddressSanitizer, GNU ld cannot link -flto objects with others, such as libmayfly's.
  run("[[ $CC != *address* ]] || CC+=' -fuse-ld=lld'\n"
      "$CC -c " +
      flags + " -Wno-unused-command-line-argument *.c && $CC " + flags + " *.o");
  CHECK(run("./a.out") == expected);
}

TEST_CASE_METHOD(TwoFiles, "the usual ways to put a program together work") {
  const std::string build = GENERATE(
      "$CC -c lib.c f.c && ar rc liba.a lib.o f.o && strip --strip-unneeded liba.a && $CC main.c -L. -la",
      "$CC -c lib.c f.c && ar rcT thin.a lib.o f.o && $CC main.c -Wl,--whole-archive thin.a -Wl,--no-whole-archive",
      "$CC -c lib.c f.c && mayfly-cc -r lib.o f.o -o both.o && $CC main.c both.o",
      "$CC -O2 -flto -c lib.c f.c && ar rcS liba.a lib.o f.o && $CC -fuse-ld=lld main.c liba.a",
      "echo 'lib.c f.c' >inner && echo 'main.c @inner \"-DSPACED=a b\"' >outer && $CC @outer",
      "$CC -x c-header lib.h -o lib.pch && $CC -include-pch lib.pch main.c f.c lib.c",
      "$CC -shared -fPIC lib.c f.c -o liba.so && $CC main.c -L. -la -Wl,-rpath,$PWD",
      "echo '{ global: f; set; next; local: *; };' >map && $CC -shared -fPIC lib.c f.c "
      "-Wl,--version-script=map,-Bsymbolic "
      "-o liba.so && $CC main.c ./liba.so",
      "printf 'a.out: main.o f.o lib.o\\n\\t$(CC) $^\\n' >Makefile && make -s CFLAGS=-MD && grep -q lib.h f.d",
      "echo 'cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_library(a f.c lib.c)\nadd_executable(a.out "
      "main.c)\n"
      "target_link_libraries(a.out a)' >CMakeLists.txt && cmake -G Ninja . >log && ninja >log");
  CAPTURE(build);
  CHECK(run(build + " && ./a.out") == expected);
}

TEST_CASE_METHOD(TwoFiles, "an executable is one file, and a plain program can use an annotated library") {
  CHECK_THAT(run("$CC *.c && readelf -d -S a.out"), !Contains("mayfly"));
  write("plain.c", "#include <stdio.h>\nint f(const char*);\nint main(void) { printf(\"%d\", f(\"4\")); }");
  CHECK(run("$CC -shared -fPIC lib.c f.c -o liba.so && $CLANG ${CC#* } plain.c ./liba.so && ./a.out") == "5");
}

TEST_CASE_METHOD(TwoFiles, "a shared library that is loaded later uses the executable's runtime") {
  write_source("loader.c", R"(#include <dlfcn.h>
    int main(void) {
      for (int round = 0; round < 2; ++round) {
        void* library = dlopen("./liba.so", RTLD_NOW | RTLD_LOCAL);
        int (*f)(const char*) = dlsym(library, "f");
        printf("%d %d ", f("4"), virtine_try(f("")));
        dlclose(library);
      }
    })");
  CHECK(run("$CC -shared -fPIC lib.c f.c -o liba.so && $CC loader.c && ./a.out") == "5 1 5 1 ");
}

TEST_CASE_METHOD(TwoFiles, "a program with no annotation comes out as it does from clang") {
  write("plain.c", "int next(void);\nint main(void) { return next() - 1; }");
  run("mayfly-cc -O2 -s plain.c lib.c -Wl,--build-id=none -o ours && $CLANG -O2 -s plain.c lib.c -Wl,--build-id=none "
      "-o theirs");
  run("cmp ours theirs && mayfly-cc --version && mayfly-cc -v && mayfly-cc -S plain.c && mayfly-cc -c plain.s");
  CHECK_THAT(fail("mayfly-cc plain.c"), Contains("undefined reference to `next'"));
}

TEST_CASE("an image holds only what its function reaches, and the report says what that is") {
  const Project project;
  project.write_source("a.c", R"(#include <zlib.h>
    virtine int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
    int level;
    virtine long pack(virtine_out(size) Bytef* to, uLong size) { return compress2(to, &size, to, 0, level); }
    int main(void) { Bytef to[64]; level = 99; printf("%d %ld\n", fib(10), pack(to, sizeof to)); })");
  const std::string report =
      project.run(std::string("$CC -fvirtine-report a.c -lz ") + GENERATE("-O0 -g", "-O2") + " && ./a.out");
  CHECK_THAT(report, Contains(" bytes\n  libraries: none\n  copied globals: none\n") &&
                         Contains("libraries: libz.a, libc.a") && Contains("copied globals: level (4 bytes)\n") &&
                         Contains("55 -2\n"));
  const std::string heading = "image of 'fib': ";
  CHECK(std::stoi(report.substr(report.find(heading) + heading.size())) <= 16 << 10);
}

TEST_CASE("a guest reaches assembly, and prebuilt libraries with their own globals, initialisers and dependencies") {
  const Project project;
  project.write("three.S", ".globl three\nthree: mov $3, %eax\nret\n.section .note.GNU-stack,\"\",@progbits\n");
  project.write("deep.c", "int deep(void) { return 100; }");
  project.write(
      "old.c",
      "int own, deep(void), callback(void);\n__attribute__((constructor)) static void start(void) { own = 20; }\n"
      "int old(void) { return own + deep() + callback(); }");
  project.write_source("a.c", R"(
    extern int own;
    int three(void), four(void), old(void), carried;
    __asm__(".text\n.globl four\nfour: mov $4, %eax\nret");
    int callback(void) { return carried; }
    virtine int f(void) { return three() + four() + old(); }
    int main(void) { own = 0; carried = 1000; printf("%d", f()); })");
  CHECK(project.run(R"(
    gcc -c -fPIC old.c deep.c && ar rc libold.a old.o && ar rc libdeep.a deep.o && gcc -shared old.o deep.o -o libold.so
    mkdir pkgconfig && printf "Name: x\nDescription: x\nVersion: 1\nLibs: -lold\nLibs.private: -L$PWD -ldeep\n" >pkgconfig/x.pc
    $CC -O2 a.c three.S $PWD/libold.so && ./a.out)") == "1127");
}

TEST_CASE("static and inline functions in a header are isolated in each file") {
  const Project project;
  project.write("both.h",
                "static int n;\nvirtine static int own() { return ++n; }\n"
                "inline int shared;\nvirtine inline int common() { return ++shared; }\n");
  project.write_source("b.cpp", "#include \"both.h\"\nint other() { n = 20; shared = 300; return own() + common(); }");
  project.write_source("a.cpp",
                       "#include \"both.h\"\nint other();\nint main() { int sum = other(); n = 1; sum += own() + "
                       "common(); printf(\"%d %d %d\", sum, n, shared); }");
  CHECK(project.run(std::string("$CXX a.cpp b.cpp ") +
                    GENERATE("-O0", "-O2", "-O2 -flto -fuse-ld=lld -fno-exceptions") + " && ./a.out") == "625 1 300");
}

TEST_CASE("calls work after fork, and while the program exits") {
  const Project project;
  project.write_source("a.c", R"(#include <sys/wait.h>
    #include <unistd.h>
    virtine int f(int n) { return n + 1; }
    static void late(void) { printf("%d\n", f(2)); }
    int main(void) {
      int status = f(0);
      if (fork() == 0) _exit(f(status));
      wait(&status);
      printf("%d ", WEXITSTATUS(status));
      return atexit(late);
    })");
  CHECK(project.run("$CC a.c && TSAN_OPTIONS=die_after_fork=0 ./a.out") == "2 3\n");
}
