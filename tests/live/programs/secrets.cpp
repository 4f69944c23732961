// Carries secrets in many ways into one crash. Each of them has `s3cr3t` in it, and nothing else does.
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>
struct Login {
  const char* user;
  std::string password;
  int port;
};
volatile int sink;
[[gnu::noinline]] void send(const char* header, std::string late, const char* url, const char* text, const char* option,
                            int token, const char* how) {
  std::string message = std::string("refused ") + header + " by " + url;
  if (!strcmp(how, "throw")) throw std::runtime_error(message);
  assert(strcmp(how, "assert") || !"https://ann:s3cr3t-in-assert@example.org");
  const char* api_key = "s3cr3t-in-source"; // in key
  *(volatile int*)(long)sink = token + late.size() + !api_key + !text + !option;
}
int main(int argc, char** argv) {
  setenv("LATE_TOKEN", (std::string("late-s3cr") + "3t-by-setenv").c_str(), 1);
  const char* from_environment = getenv("HF_TOKEN");
  Login login{"ann", std::string("member-s3cr") + "3t", 5432};
  std::map<std::string, std::string> headers{{"Accept", "text/plain"}, {"Authorization", std::string("map-s3cr") + "3t"}};
  std::vector<char> bytes(from_environment, from_environment + strlen(from_environment));
  std::vector<std::byte> raw((const std::byte*)from_environment, (const std::byte*)from_environment + 12);
  std::string listed = std::string("listed-s3cr") + "3t";
  std::vector<std::string> words{"--password", std::move(listed), "international"};
  std::string token = "international", cut_url = std::string(180, '.') + "https://ann:cut-s3cr" + "3t@example.org";
  std::wstring wide(bytes.begin(), bytes.end());
  std::string long_text = std::string(190, '.') + from_environment;
  char copy[16];
  strncpy(copy, from_environment, sizeof copy);
  std::array<unsigned char, 4> secret_key{251, 252, 253, 254};
  auto work = [&] { send(from_environment, getenv("LATE_TOKEN"), getenv("DATABASE_URL"), login.password.c_str(), argv[3], 50257, argv[1]); };
  if (!strcmp(argv[1], "thread")) std::thread(send, from_environment, "", "", "", "", 0, "").join();
  work();
  return argc + copy[0] + secret_key[0];
}
