// `./dev platforms crossplay` runs this as a server, and as a client on each other platform.

#include "game.hpp"

#include <cstdio>

int main(int count, char** given) try {
    const std::vector<std::string> words(given + 1, given + count);
    if (words.size() == 2 && words[0] == "server") {
        return crossplay::serve(std::stoul(words[1])) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (words.size() == 3 && words[0] == "client") {
        const auto port = static_cast<std::uint16_t>(std::stoul(words[1]));
        return crossplay::join(port, words[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    std::fputs("usage: crossplay server CLIENTS, or crossplay client PORT FINGERPRINT\n", stderr);
    return EXIT_FAILURE;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return EXIT_FAILURE;
}
