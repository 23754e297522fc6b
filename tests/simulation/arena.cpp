#include "simulation/arena.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include <sys/mman.h>

#include "core/assert.hpp"

namespace layby::simulation {
namespace {

constexpr std::size_t region_bytes = std::size_t{1} << 31;
constexpr std::size_t small_bytes = 512;

struct alignas(16) Block {
  std::size_t size_class;
  Block* next_free;
};

char* region = nullptr;
std::size_t used = 0;
std::array<Block*, 128> free_blocks{};
int outside = 1;

void* allocate(std::size_t size) {
  const bool small = size <= small_bytes;
  const std::size_t rounded = small ? (size + 15) / 16 * 16 : std::bit_ceil(size);
  const std::size_t size_class = small ? rounded / 16 : small_bytes / 16 + std::bit_width(rounded);
  Block* block = free_blocks[size_class];
  if (block != nullptr) {
    free_blocks[size_class] = block->next_free;
  } else {
    if (rounded > region_bytes - sizeof(Block) - used) return nullptr;
    block = new (region + used) Block{size_class, nullptr};
    used += sizeof(Block) + rounded;
  }
  return block + 1;
}

void release(void* memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  if (region == nullptr || address - reinterpret_cast<std::uintptr_t>(region) >= region_bytes) return std::free(memory);
  Block* block = static_cast<Block*>(memory) - 1;
  // Makes a use after free fail immediately.
  std::memset(memory, 0xdd, std::min(block->size_class * 16, small_bytes));
  block->next_free = free_blocks[block->size_class];
  free_blocks[block->size_class] = block;
}

}  // namespace

Arena::Arena() {
  if (region == nullptr) {
    // Always at the same address, since addresses also get hashed.
    void* const base_address = reinterpret_cast<void*>(std::uintptr_t{1} << 38);  // NOLINT(performance-no-int-to-ptr)
    void* const mapped =
        mmap(base_address, region_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    LAYBY_ASSERT(mapped == base_address);
    region = static_cast<char*>(mapped);
  }
  used = 0;
  free_blocks = {};
  enter();
}

Arena::~Arena() { leave(); }

void Arena::leave() { ++outside; }
void Arena::enter() { --outside; }

}  // namespace layby::simulation

void* operator new(std::size_t size) {
  using namespace layby::simulation;
  void* memory = outside > 0 ? std::malloc(std::max<std::size_t>(size, 1)) : allocate(size);
  if (memory == nullptr) throw std::bad_alloc{};
  return memory;
}

void operator delete(void* memory) noexcept { layby::simulation::release(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { layby::simulation::release(memory); }
