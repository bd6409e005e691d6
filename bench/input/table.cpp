#include "input/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <system_error>

namespace bench {

namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::size_t longest_quote = 40;

/// Lines may end in LF, CRLF or CR.
bool read_line(std::istream& in, std::string& line) {
    line.clear();
    char next = 0;
    while (in.get(next) && next != '\n' && next != '\r') {
        line += next;
    }
    if (next == '\r' && in.peek() == '\n') {
        in.ignore();
    }
    return !in.fail() || !line.empty();
}

std::string_view trim_cell(std::string_view text) {
    constexpr std::string_view padding = " \t\"";
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

bool is_named(std::string_view cell, std::string_view name) {
    return std::ranges::equal(cell, name, {}, [](unsigned char c) { return std::tolower(c); });
}

} // namespace

std::ifstream open_file(const std::string& path) {
    std::ifstream file{path, std::ios::binary};
    if (!file) {
        throw std::system_error{errno, std::generic_category(), path};
    }
    return file;
}

Table::Table(std::istream& in, std::string name, std::vector<std::string_view> columns)
    : in_{in}, name_{std::move(name)}, columns_{std::move(columns)} {
    const std::string wanted = fmt::format("{}", fmt::join(columns_, ","));
    if (!next_line()) {
        refuse(fmt::format("the file is empty; it must begin with the header {}", wanted));
    }
    if (const auto first = line_.find_first_of(",;"); first != std::string::npos) {
        separator_ = line_[first];
    } else {
        separator_ = '\t';
    }
    split_line();
    width_ = cells_.size();
    for (const std::string_view column : columns_) {
        const auto matches = [&](std::string_view cell) { return is_named(cell, column); };
        if (std::ranges::count_if(cells_, matches) != 1) {
            refuse(fmt::format("the header needs one column \"{}\"; expected {} in UTF-8, not {:?}",
                               column, wanted, line_.substr(0, longest_quote)));
        }
        places_.push_back(
            static_cast<std::size_t>(std::ranges::find_if(cells_, matches) - cells_.begin()));
    }
}

bool Table::next_line() {
    while (read_line(in_, line_)) {
        if (++line_number_ == 1 && line_.starts_with(byte_order_mark)) {
            line_.erase(0, byte_order_mark.size());
        }
        if (!line_.starts_with('#') && line_.find_first_not_of(" \t\",;") != std::string::npos) {
            return true;
        }
    }
    if (in_.bad()) {
        refuse("the file cannot be read");
    }
    return false;
}

void Table::split_line() {
    cells_.clear();
    const std::string_view line = line_;
    std::size_t start = 0;
    bool quoted = false;
    for (std::size_t at = 0; at <= line.size(); ++at) {
        if (at == line.size() || (line[at] == separator_ && !quoted)) {
            cells_.push_back(trim_cell(line.substr(start, at - start)));
            start = at + 1;
        } else if (line[at] == '"') {
            quoted = !quoted;
        }
    }
}

bool Table::next_row() {
    if (!next_line()) {
        if (!any_row_) {
            refuse("no row follows the header");
        }
        return false;
    }
    any_row_ = true;
    split_line();
    while (cells_.size() > width_ && cells_.back().empty()) {
        cells_.pop_back();
    }
    if (cells_.size() != width_) {
        refuse(fmt::format("the row has {} cells, but the header has {}", cells_.size(), width_));
    }
    return true;
}

double Table::real(std::size_t column, double min, double max) const {
    std::string_view text = cell(column);
    if (text.starts_with('+') && !text.starts_with("+-")) {
        text.remove_prefix(1);
    }
    double value = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || stop != text.data() + text.size() || std::isnan(value) ||
        value < min || value > max) {
        refuse(fmt::format("{} must be a number from {} to {}, written like 1234.5, not {:?}",
                           columns_[column], min, max, cell(column).substr(0, longest_quote)));
    }
    return value;
}

std::int64_t Table::integer(std::size_t column, double min, double max) const {
    const double value = real(column, min, max);
    if (value != std::floor(value)) {
        refuse(fmt::format("{} must be a whole number, not {}", columns_[column], value));
    }
    return static_cast<std::int64_t>(value);
}

void Table::refuse(std::string_view reason) const {
    throw std::runtime_error{
        fmt::format("{}, line {}: {}", name_, std::max<std::size_t>(line_number_, 1), reason)};
}

} // namespace bench
