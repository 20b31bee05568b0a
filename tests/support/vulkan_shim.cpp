// Stands between falx and the Vulkan loader that `SHIM_LOADER` names, and makes lavapipe act as a
// GPU does. On lavapipe itself the host's addresses are the device's, which hides any mix-up of the
// two.
//
// | `SHIM_MODE` | The device |
// |---|---|
// | `placed` | Maps memory where it is told to, and shows a program no address of its own |
// | `apart` | Is a GPU that cannot do so |
// | `lost` | Is lost once something has been submitted |
#include <vulkan/vulkan.h>

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace {

bool mode_is(std::string_view name) { return name == std::getenv("SHIM_MODE"); }

PFN_vkGetInstanceProcAddr loader() {
  static const auto function = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(std::getenv("SHIM_LOADER"), RTLD_NOW), "vkGetInstanceProcAddr"));
  return function;
}

// NVIDIA's driver has a destructor that must not run in a forked child either.
const pid_t owner = getpid();
[[gnu::destructor]] void take_apart() {
  if (getpid() != owner) std::abort();
}

std::atomic<VkInstance> instance;
#define REAL(name) reinterpret_cast<PFN_##name>(loader()(instance, #name))

struct Block {
  void *own, *placed;
  size_t bytes;
};
std::mutex &mutex = *new std::mutex;
auto &blocks = *new std::map<VkDeviceMemory, Block>;
std::atomic<bool> has_submitted;

constexpr auto placed_features = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAP_MEMORY_PLACED_FEATURES_EXT;

// Takes the structure of that type out of a chain.
VkBaseOutStructure *take(const void *chain, VkStructureType type) {
  for (auto *at = static_cast<VkBaseOutStructure *>(const_cast<void *>(chain)); at->pNext;
       at = at->pNext)
    if (VkBaseOutStructure *found = at->pNext; found->sType == type) {
      at->pNext = found->pNext;
      return found;
    }
  return nullptr;
}

VkResult list_extensions(VkPhysicalDevice device, const char *layer, uint32_t *count,
                         VkExtensionProperties *all) {
  if (all) --*count;
  const VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(device, layer, count, all);
  if (all) all[*count] = {VK_EXT_MAP_MEMORY_PLACED_EXTENSION_NAME, 1};
  ++*count;
  return result;
}

void get_features(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features) {
  auto *maps = reinterpret_cast<VkPhysicalDeviceMapMemoryPlacedFeaturesEXT *>(
      take(features, placed_features));
  REAL(vkGetPhysicalDeviceFeatures2)(device, features);
  if (maps) maps->memoryMapPlaced = maps->memoryUnmapReserve = VK_TRUE;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *wanted,
                       const VkAllocationCallbacks *allocator, VkDevice *device) {
  VkDeviceCreateInfo info = *wanted;
  take(&info, placed_features);
  std::vector<const char *> names(info.ppEnabledExtensionNames,
                                  info.ppEnabledExtensionNames + info.enabledExtensionCount);
  for (const char *&name : names)
    if (std::strcmp(name, VK_EXT_MAP_MEMORY_PLACED_EXTENSION_NAME) == 0)
      name = VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME;
  info.ppEnabledExtensionNames = names.data();
  return REAL(vkCreateDevice)(physical, &info, allocator, device);
}

constexpr auto host_pointer = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo *wanted,
                       const VkAllocationCallbacks *allocator, VkBuffer *buffer) {
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, wanted->pNext, host_pointer};
  VkBufferCreateInfo info = *wanted;
  info.pNext = &external;
  return REAL(vkCreateBuffer)(device, &info, allocator, buffer);
}

// The addresses rise, as a GPU's do. The pages are shared, so that they can be mapped a second
// time.
VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *wanted,
                  const VkAllocationCallbacks *allocator, VkDeviceMemory *memory) {
  static std::atomic<uintptr_t> next{uintptr_t{1} << 45};
  void *own =
      mmap(reinterpret_cast<void *>(next.fetch_add(wanted->allocationSize)), wanted->allocationSize,
           PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (own == MAP_FAILED) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  const VkImportMemoryHostPointerInfoEXT pages{
      VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, wanted->pNext, host_pointer, own};
  VkMemoryAllocateInfo info = *wanted;
  info.pNext = &pages;
  const VkResult result = REAL(vkAllocateMemory)(device, &info, allocator, memory);
  const std::lock_guard lock(mutex);
  if (result == VK_SUCCESS) blocks[*memory] = {own, nullptr, info.allocationSize};
  return result;
}

VkResult map(VkDevice, const VkMemoryMapInfo *info, void **start) {
  const std::lock_guard lock(mutex);
  Block &block = blocks.at(info->memory);
  void *place = static_cast<const VkMemoryMapPlacedInfoEXT *>(info->pNext)->pPlacedAddress;
  if (!(info->flags & VK_MEMORY_MAP_PLACED_BIT_EXT) || place == block.own) std::abort();
  *start = block.placed = mremap(block.own, 0, block.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place);
  return *start == place ? VK_SUCCESS : VK_ERROR_MEMORY_MAP_FAILED;
}

VkResult unmap(VkDevice, const VkMemoryUnmapInfo *info) {
  const std::lock_guard lock(mutex);
  Block &block = blocks.at(info->memory);
  if (!(info->flags & VK_MEMORY_UNMAP_RESERVE_BIT_EXT)) std::abort();
  mmap(block.placed, block.bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  block.placed = nullptr;
  return VK_SUCCESS;
}

void free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *allocator) {
  const std::lock_guard lock(mutex);
  REAL(vkFreeMemory)(device, memory, allocator);
  if (const auto block = blocks.extract(memory)) {
    // That would leave a hole among the addresses that falx has set aside.
    if (block.mapped().placed) std::abort();
    munmap(block.mapped().own, block.mapped().bytes);
  }
}

void get_properties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties) {
  REAL(vkGetPhysicalDeviceProperties)(device, properties);
  properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
}

VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *infos, VkFence fence) {
  has_submitted = true;
  const VkResult result = REAL(vkQueueSubmit)(queue, count, infos, fence);
  return result == VK_SUCCESS ? REAL(vkQueueWaitIdle)(queue) : result;
}

VkResult get_value(VkDevice device, VkSemaphore semaphore, uint64_t *value) {
  return has_submitted ? VK_ERROR_DEVICE_LOST
                       : REAL(vkGetSemaphoreCounterValue)(device, semaphore, value);
}

PFN_vkVoidFunction own_function(std::string_view name);

PFN_vkVoidFunction get_device_function(VkDevice device, const char *name) {
  const PFN_vkVoidFunction own = own_function(name);
  return own ? own : REAL(vkGetDeviceProcAddr)(device, name);
}

PFN_vkVoidFunction own_function(std::string_view name) {
#define REPLACE(mode, real, own)                                                                   \
  if (name == #real && (mode)) return reinterpret_cast<PFN_vkVoidFunction>(PFN_##real{own});
  REPLACE(true, vkGetDeviceProcAddr, get_device_function)
  REPLACE(mode_is("placed"), vkEnumerateDeviceExtensionProperties, list_extensions)
  REPLACE(mode_is("placed"), vkGetPhysicalDeviceFeatures2, get_features)
  REPLACE(mode_is("placed"), vkCreateDevice, create_device)
  REPLACE(mode_is("placed"), vkCreateBuffer, create_buffer)
  REPLACE(mode_is("placed"), vkAllocateMemory, allocate)
  REPLACE(mode_is("placed"), vkMapMemory2KHR, map)
  REPLACE(mode_is("placed"), vkUnmapMemory2KHR, unmap)
  REPLACE(mode_is("placed"), vkFreeMemory, free_memory)
  REPLACE(mode_is("apart"), vkGetPhysicalDeviceProperties, get_properties)
  REPLACE(mode_is("lost"), vkQueueSubmit, submit)
  REPLACE(mode_is("lost"), vkGetSemaphoreCounterValue, get_value)
  return nullptr;
}

} // namespace

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance given, const char *name) {
  if (given) instance = given;
  const PFN_vkVoidFunction own = own_function(name);
  return own ? own : loader()(given, name);
}
