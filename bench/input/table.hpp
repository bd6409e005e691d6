#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Opens a file for a `Table`, or throws the reason why not.
std::ifstream open_file(const std::string& path);

/// Reads numbers from CSV, a row at a time. Columns are found by their names in the header, whose
/// separator (comma, semicolon or tab) holds for the file. Errors throw, and name the line.
class Table {
public:
    /// The other functions take a column as its index in `columns`.
    Table(std::istream& in, std::string name, std::vector<std::string_view> columns);

    /// Moves to the next row that is not blank or a `#` comment. Refuses a file that has none.
    bool next_row();

    [[nodiscard]] bool is_empty(std::size_t column) const { return cell(column).empty(); }
    [[nodiscard]] double real(std::size_t column, double min, double max) const;
    [[nodiscard]] std::int64_t integer(std::size_t column, double min, double max) const;

    [[noreturn]] void refuse(std::string_view reason) const;

private:
    bool next_line();
    void split_line();
    [[nodiscard]] std::string_view cell(std::size_t column) const {
        return cells_[places_[column]];
    }

    std::istream& in_;
    std::string name_;
    std::vector<std::string_view> columns_;
    std::vector<std::size_t> places_;
    char separator_ = ',';
    std::size_t width_ = 0;
    bool any_row_ = false;

    std::size_t line_number_ = 0;
    std::string line_;
    std::vector<std::string_view> cells_;
};

} // namespace bench
