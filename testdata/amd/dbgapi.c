// Prints, as JSON, the stopped waves that AMD's own library finds in a merged core. See README.md.
#include <amd-dbgapi/amd-dbgapi.h>
#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHECK(call) ((call) == AMD_DBGAPI_STATUS_SUCCESS ? 0 : (fprintf(stderr, "failed: %s\n", #call), exit(1), 0))
#define ASK(kind, id, query, into) CHECK(amd_dbgapi_##kind##_get_info(id, AMD_DBGAPI_##query, sizeof into, &into))
#define EACH_SEGMENT(it, type) for (Elf64_Phdr* it = segments; it < segments + segment_count; it++) if (it->p_type == type)

enum { LANE = 5, NT_CORE_STATE = 33 };
static char* core;
static Elf64_Phdr* segments;
static int segment_count;

static amd_dbgapi_status_t give_note(amd_dbgapi_client_process_id_t, amd_dbgapi_client_process_info_t query, size_t, void* value) {
  EACH_SEGMENT(notes, PT_NOTE) {
    for (char *at = core + notes->p_offset, *end = at + notes->p_filesz; at < end;) {
      Elf64_Nhdr* note = (Elf64_Nhdr*)at;
      char* data = at + sizeof *note + (note->n_namesz + 3 & ~3);
      at = data + (note->n_descsz + 3 & ~3);
      if (note->n_type != NT_CORE_STATE || query != AMD_DBGAPI_CLIENT_PROCESS_INFO_CORE_STATE) continue;
      void* copy = memcpy(malloc(note->n_descsz), data, note->n_descsz);
      *(amd_dbgapi_core_state_data_t*)value = (amd_dbgapi_core_state_data_t){AMD_DBGAPI_ENDIAN_LITTLE, note->n_descsz, copy};
      return AMD_DBGAPI_STATUS_SUCCESS;
    }
  }
  return AMD_DBGAPI_STATUS_ERROR_NOT_AVAILABLE;
}

// The library reads whole cache lines, so the rest of a mapping's last page is zeros.
static amd_dbgapi_status_t transfer(amd_dbgapi_client_process_id_t, uint64_t address, uint64_t* size, void* into, const void* from) {
  EACH_SEGMENT(load, PT_LOAD) {
    uint64_t offset = address - load->p_vaddr, mapped = load->p_filesz + 4095 & ~4095;
    if (offset >= mapped) continue;
    if (*size > mapped - offset) *size = mapped - offset;
    if (into) memset(into, 0, *size);
    for (uint64_t i = 0; i < *size && offset + i < load->p_filesz; i++) {
      char* byte = core + load->p_offset + offset + i;
      if (into) ((char*)into)[i] = *byte; else *byte = ((const char*)from)[i];
    }
    return AMD_DBGAPI_STATUS_SUCCESS;
  }
  return AMD_DBGAPI_STATUS_ERROR_MEMORY_ACCESS;
}

static amd_dbgapi_status_t insert(amd_dbgapi_client_process_id_t, uint64_t, amd_dbgapi_breakpoint_id_t) { return 0; }
static amd_dbgapi_status_t erase(amd_dbgapi_client_process_id_t, amd_dbgapi_breakpoint_id_t) { return 0; }
static void complain(amd_dbgapi_log_level_t, const char* message) { fprintf(stderr, "%s\n", message); }

static void print_registers(amd_dbgapi_wave_id_t wave) {
  size_t count;
  amd_dbgapi_register_id_t* registers;
  CHECK(amd_dbgapi_wave_register_list(wave, &count, &registers));
  printf("\"registers\": {");
  for (size_t i = 0, printed = 0; i < count; i++) {
    char* name;
    uint64_t size, value = 0;
    ASK(register, registers[i], REGISTER_INFO_NAME, name);
    ASK(register, registers[i], REGISTER_INFO_SIZE, size);
    CHECK(amd_dbgapi_read_register(wave, registers[i], size > 8 ? 4 * LANE : 0, size > 8 ? 4 : size, &value));
    printf("%s\"%s\": %lu", printed++ ? ", " : "", name, value);
  }
  printf("}");
}

// The second word of an address space, which has its DWARF number.
static uint32_t second_word(amd_dbgapi_process_id_t process, amd_dbgapi_wave_id_t wave, int number) {
  amd_dbgapi_architecture_id_t architecture;
  amd_dbgapi_address_space_id_t space;
  uint32_t word;
  uint64_t size = sizeof word;
  ASK(wave, wave, WAVE_INFO_ARCHITECTURE, architecture);
  CHECK(amd_dbgapi_dwarf_address_space_to_address_space(architecture, number, &space));
  CHECK(amd_dbgapi_read_memory(process, wave, LANE, space, 4, &size, &word));
  return word;
}

static void print_wave(amd_dbgapi_process_id_t process, amd_dbgapi_wave_id_t wave) {
  uint32_t reason, number, group[3], grid[3];
  uint16_t pci;
  amd_dbgapi_dispatch_id_t dispatch;
  amd_dbgapi_agent_id_t agent;
  ASK(wave, wave, WAVE_INFO_STOP_REASON, reason);
  ASK(wave, wave, WAVE_INFO_WORKGROUP_COORD, group);
  ASK(wave, wave, WAVE_INFO_WAVE_NUMBER_IN_WORKGROUP, number);
  ASK(wave, wave, WAVE_INFO_DISPATCH, dispatch);
  ASK(wave, wave, WAVE_INFO_AGENT, agent);
  ASK(dispatch, dispatch, DISPATCH_INFO_GRID_SIZES, grid);
  ASK(agent, agent, AGENT_INFO_PCI_SLOT, pci);
  printf("{\"reason\": %u, \"group\": [%u, %u, %u], \"number\": %u, ", reason, group[0], group[1], group[2], number);
  printf("\"grid\": [%u, %u, %u], \"pci\": %u, ", grid[0], grid[1], grid[2], pci);
  printf("\"lds\": %u, \"private\": %u, ", second_word(process, wave, 3), second_word(process, wave, 5));
  print_registers(wave);
  printf("}");
}

int main(int, char** argv) {
  int file = open(argv[1], O_RDONLY);
  core = mmap(0, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  segments = (Elf64_Phdr*)(core + ((Elf64_Ehdr*)core)->e_phoff), segment_count = ((Elf64_Ehdr*)core)->e_phnum;
  amd_dbgapi_callbacks_t callbacks = {malloc, free, give_note, insert, erase, transfer, complain};
  amd_dbgapi_process_id_t process;
  amd_dbgapi_wave_id_t* waves;
  size_t count;
  amd_dbgapi_set_log_level(AMD_DBGAPI_LOG_LEVEL_WARNING);
  CHECK(amd_dbgapi_initialize(&callbacks));
  CHECK(amd_dbgapi_process_attach((amd_dbgapi_client_process_id_t)core, &process));
  CHECK(amd_dbgapi_process_wave_list(process, &count, &waves, 0));
  for (;;) {
    amd_dbgapi_event_id_t event;
    amd_dbgapi_event_kind_t kind;
    CHECK(amd_dbgapi_process_next_pending_event(process, &event, &kind));
    if (kind == AMD_DBGAPI_EVENT_KIND_NONE) break;
    CHECK(amd_dbgapi_event_processed(event));
  }
  printf("{\"waves\": %zu, \"stopped\": [", count);
  for (size_t i = 0, printed = 0; i < count; i++) {
    // In a core, the library calls every wave stopped.
    uint32_t reason;
    ASK(wave, waves[i], WAVE_INFO_STOP_REASON, reason);
    if (reason == AMD_DBGAPI_WAVE_STOP_REASON_NONE) continue;
    printf("%s", printed++ ? ", " : "");
    print_wave(process, waves[i]);
  }
  puts("]}");
  fflush(stdout);
  _exit(0);
}
