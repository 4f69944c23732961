// Pairs of bugs that share a signature and the text of their line. The first argument names one.
#include <stdexcept>
#include <string>

void require(bool holds, const std::string& message) {
  if (!holds) throw std::runtime_error(message);
}

int sum(int* first, int* second) {
  int total = 0, *next = first;
  total += *next;
  next = second;
  total += *next;
  return total;
}

int main(int, char** words) {
  std::string bug = words[1];
  require(bug != "config", "can't find the config '" + std::string(words[2]) + "' after " + std::to_string(long(words)) + " tries");
  require(bug != "checksum", "can't go on: checksum mismatch");
  int one = 1;
  return sum(bug == "first" ? nullptr : &one, nullptr);
}
