#include "commands.hpp"

int main(int argc, char** argv) {
    return bench::Commands{}.execute(argc, argv);
}
