#pragma once

#include <gtest/gtest.h>

#include <cstdio>

#ifndef _WIN32

namespace entangle::test {

/// Another program, which runs for as long as this lives, with all that it has inherited.
class ChildProcess {
public:
    ChildProcess() { EXPECT_EQ(std::fgetc(output_), 'y'); }
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess() { pclose(output_); }

private:
    std::FILE* output_ = popen("exec yes 2>/dev/null", "r"); // NOLINT(cert-env33-c)
};

} // namespace entangle::test

#endif
