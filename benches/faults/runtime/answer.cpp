#include "answer.h"

#include <fstream>

#include "driver.h"

namespace {

template <class Items, class Write> void write_list(std::ostream& out, const Items& items, Write write) {
  const char* separator = "";
  out << '[';
  for (const auto& item : items) {
    out << separator;
    write(item);
    separator = ",";
  }
  out << ']';
}

std::ostream& operator<<(std::ostream& out, dim3 size) {
  return out << '[' << size.x << ',' << size.y << ',' << size.z << ']';
}

}  // namespace

void Addresses::add(uint64_t address) {
  if (!runs_.empty()) {
    Run& run = runs_.back();
    if (run.count == 1) run.step = address - run.first;
    if (address == run.first + run.step * run.count) {
      run.count++;
      return;
    }
  }
  runs_.push_back({address, 0, 1});
}

void Answer::blame(unsigned block_number, unsigned first_thread, unsigned count) {
  for (unsigned thread = first_thread; thread < first_thread + count; thread++) guilty[{block_number, thread}];
}

void Answer::write(const char* path, const std::vector<Array>& arrays) const {
  std::ofstream out(path);
  auto quoted = [&](const std::string& code) { out << '"' << code << '"'; };
  out << std::boolalpha << "{\"grid\":" << grid << ",\"block\":" << block << ",\"line\":" << line << ",\n\"causes\":";
  write_list(out, causes, quoted);
  out << ",\"less_specific\":";
  write_list(out, less_specific, quoted);
  out << ",\"figure\":" << (figure ? std::to_string(*figure) : "null") << ",\"access_bytes\":" << access_bytes
      << ",\"in_shared_memory\":" << in_shared_memory << ",\n\"arrays\":";
  write_list(out, arrays, [&](const Array& array) {
    out << "\n{\"start\":\"0x" << std::hex << array.start << std::dec << "\",\"bytes\":" << array.end - array.start
        << ",\"freed\":" << array.freed << '}';
  });
  out << ",\n\"guilty\":";
  write_list(out, guilty, [&](const auto& entry) {
    out << "\n{\"block\":" << entry.first.first << ",\"thread\":" << entry.first.second << ",\"addresses\":";
    write_list(out, entry.second.runs(), [&](const Addresses::Run& run) {
      out << "[\"0x" << std::hex << run.first << std::dec << "\"," << run.step << ',' << run.count << ']';
    });
    out << '}';
  });
  out << "}\n";
  out.close();
  if (!out) give_up("cannot write the answer");
}
