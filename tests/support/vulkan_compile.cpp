// Has the first Vulkan device compile each shader that is named, with all its features on, and runs
// none.
#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

void check(VkResult result, const char *what) {
  if (result >= VK_SUCCESS) return;
  std::fprintf(stderr, "%s: error %d\n", what, result);
  std::exit(1);
}

template <class T> T structure(VkStructureType type, void *next = nullptr) {
  T blank{};
  blank.sType = type;
  blank.pNext = next;
  return blank;
}
#define STRUCTURE(T, NAME, ...)                                                                    \
  structure<Vk##T>(VK_STRUCTURE_TYPE_##NAME __VA_OPT__(, ) __VA_ARGS__)

VkDevice open_device() {
  auto application = STRUCTURE(ApplicationInfo, APPLICATION_INFO);
  application.apiVersion = VK_API_VERSION_1_3;
  auto about = STRUCTURE(InstanceCreateInfo, INSTANCE_CREATE_INFO);
  about.pApplicationInfo = &application;
  VkInstance instance;
  check(vkCreateInstance(&about, nullptr, &instance), "vkCreateInstance");
  uint32_t count = 1;
  VkPhysicalDevice physical;
  check(vkEnumeratePhysicalDevices(instance, &count, &physical), "vkEnumeratePhysicalDevices");

  auto of_1_1 = STRUCTURE(PhysicalDeviceVulkan11Features, PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  auto of_1_2 =
      STRUCTURE(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &of_1_1);
  auto atomics = STRUCTURE(PhysicalDeviceShaderAtomicFloatFeaturesEXT,
                           PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT, &of_1_2);
  auto layout = STRUCTURE(PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
                          PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR, &atomics);
  auto joins = STRUCTURE(PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
                         PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR, &layout);
  auto matrices = STRUCTURE(PhysicalDeviceCooperativeMatrixFeaturesKHR,
                            PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, &joins);
  auto of_1_3 =
      STRUCTURE(PhysicalDeviceVulkan13Features, PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &matrices);
  auto features = STRUCTURE(PhysicalDeviceFeatures2, PHYSICAL_DEVICE_FEATURES_2, &of_1_3);
  vkGetPhysicalDeviceFeatures2(physical, &features);
  const char *extensions[] = {VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME,
                              VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME,
                              VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME,
                              VK_KHR_SHADER_MAXIMAL_RECONVERGENCE_EXTENSION_NAME};
  const float priority = 1;
  auto queue = STRUCTURE(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO);
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;
  auto info = STRUCTURE(DeviceCreateInfo, DEVICE_CREATE_INFO, &features);
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = std::size(extensions);
  info.ppEnabledExtensionNames = extensions;
  VkDevice device;
  check(vkCreateDevice(physical, &info, nullptr, &device), "vkCreateDevice");
  return device;
}

} // namespace

int main(int argc, char **argv) {
  const VkDevice device = open_device();
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, 256};
  auto about = STRUCTURE(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO);
  about.pushConstantRangeCount = 1;
  about.pPushConstantRanges = &pushed;
  auto info = STRUCTURE(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO);
  check(vkCreatePipelineLayout(device, &about, nullptr, &info.layout), "vkCreatePipelineLayout");

  for (const char *name : std::vector(argv + 1, argv + argc)) {
    std::ifstream file(name, std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    std::vector<uint32_t> words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    auto code = STRUCTURE(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO);
    code.codeSize = bytes.size();
    code.pCode = words.data();
    info.stage = STRUCTURE(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO);
    info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    auto size = STRUCTURE(PipelineShaderStageRequiredSubgroupSizeCreateInfo,
                          PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
    size.requiredSubgroupSize = 32;
    if (bytes.find("SPV_KHR_cooperative_matrix") != bytes.npos) {
      info.stage.pNext = &size;
      info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
    // The entry point's name is the module's first text that starts so.
    info.stage.pName = &bytes[bytes.find("falx")];
    check(vkCreateShaderModule(device, &code, nullptr, &info.stage.module), name);
    VkPipeline pipeline;
    check(vkCreateComputePipelines(device, nullptr, 1, &info, nullptr, &pipeline), name);
  }
  std::puts("ok");
}
