/* Alone in its file, so that the linker takes it only for programs that have no main(). */
#include "support/test.h"

int main(int argc, char **argv) {
    return run_cases(argc, argv);
}
