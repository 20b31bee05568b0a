// Mixes SYCL with OpenCL, on an OpenCL device. It also needs a device of another back end.
#include <sycl/backend/opencl.hpp>

#include <chrono>
#include <thread>

#include "../behaviour/check.hpp"

#define CL(call) CHECK_EQ(call, CL_SUCCESS)

constexpr auto opencl = sycl::backend::opencl;
using sycl::opencl::get_reference_count;
static_assert(std::is_same_v<sycl::backend_input_t<opencl, sycl::buffer<int>>, cl_mem>);
static_assert(std::is_same_v<sycl::backend_return_t<opencl, sycl::accessor<int>>, int *>);

const sycl::device device{[](const sycl::device &d) { return d.get_backend() == opencl; }};
const cl_device_id device_id = sycl::get_native<opencl>(device);

cl_context new_context() {
  return clCreateContext(nullptr, 1, &device_id, nullptr, nullptr, nullptr);
}

// The user's own context, which most cases share so that kernels are built once.
const cl_context own_context = new_context();
const sycl::context context = sycl::make_context<opencl>(own_context);

cl_command_queue new_queue(cl_command_queue_properties flags = 0) {
  const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
  return clCreateCommandQueueWithProperties(own_context, device_id, properties, nullptr);
}

void rethrow(sycl::exception_list errors) {
  for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
}

sycl::event add_index(sycl::queue &q, sycl::buffer<int> &buffer) {
  return q.submit([&](sycl::handler &h) {
    sycl::accessor data{buffer, h};
    h.parallel_for(buffer.size(), [=](sycl::id<1> i) { sycl::get_native<opencl>(data)[i] += i; });
  });
}

bool is_complete(const sycl::event &event) {
  return event.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// A driver may drop the references of finished commands a little later.
template <class Object> bool count_falls_to(Object object, cl_uint expected) {
  for (int tries = 0; tries < 5000 && get_reference_count(object) != expected; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return get_reference_count(object) == expected;
}

TEST_CASE("platforms and devices come back from their handles, with their extensions") {
  const sycl::platform platform = device.get_platform();
  CHECK(sycl::make_device<opencl>(device_id) == device);
  CHECK(sycl::make_platform<opencl>(sycl::get_native<opencl>(platform)) == platform);
  CHECK(sycl::opencl::has_extension(platform, "cl_khr_icd"));
  CHECK(sycl::opencl::has_extension(device, "cl_khr_fp64"));
  CHECK(!sycl::opencl::has_extension(device, "cl_khr_fp6"));
  CHECK_THROWS(sycl::errc::invalid, sycl::make_device<opencl>(nullptr));
  CHECK_THROWS(sycl::errc::backend_mismatch,
               sycl::get_native<sycl::backend::ext_falx_cuda>(device));
}

TEST_CASE("a SYCL object holds one reference, and get_native gives another") {
  const cl_context native = new_context();
  {
    const sycl::context made = sycl::make_context<opencl>(native);
    CHECK(made.get_devices() == std::vector{device});
    CHECK_EQ(get_reference_count(native), 2);
    CHECK(sycl::get_native<opencl>(made) == native);
    CHECK_EQ(get_reference_count(native), 3);
  }
  CHECK_EQ(get_reference_count(native), 2);

  const cl_command_queue queue = sycl::get_native<opencl>(sycl::queue{context, device});
  CL(clFinish(queue));
  CL(clReleaseCommandQueue(queue));
}

TEST_CASE("a queue works in the user's, whatever its order") {
  for (const bool in_order : {true, false}) {
    const cl_command_queue native = new_queue(
        CL_QUEUE_PROFILING_ENABLE | (in_order ? 0 : CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
    CHECK_THROWS(sycl::errc::invalid, sycl::make_queue<opencl>(native, sycl::context{device}));
    {
      sycl::queue q = sycl::make_queue<opencl>(native, context);
      CHECK(q.get_device() == device && q.get_context() == context);
      CHECK_EQ(q.is_in_order(), in_order);
      CHECK(sycl::get_native<opencl>(q) == native);
      CL(clReleaseCommandQueue(native));
      int *shared = sycl::malloc_shared<int>(1, q);
      CHECK(sycl::get_pointer_device(shared, context) == device);
      const sycl::event event = q.fill(shared, 6, 1);
      CHECK(event.get_profiling_info<sycl::info::event_profiling::command_end>() > 0);
      q.wait();
      CHECK_EQ(*shared, 6);
      sycl::free(shared, q);
    }
    CHECK(count_falls_to(native, 1));
  }
}

TEST_CASE("a buffer starts from the user's memory when that is ready, and ends there") {
  const cl_command_queue queue = new_queue();
  const cl_mem memory = clCreateBuffer(own_context, 0, 100 * sizeof(int), nullptr, nullptr);
  const cl_event gate = clCreateUserEvent(own_context, nullptr);
  std::vector<int> values(100, 10);
  cl_event written = nullptr;
  CL(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, 400, values.data(), 1, &gate, &written));
  CHECK_THROWS(sycl::errc::invalid, sycl::make_buffer<opencl, int>(memory, sycl::context{device}));
  {
    sycl::queue q{context, device};
    const sycl::event ready = sycl::make_event<opencl>(std::vector{gate, written}, context);
    sycl::buffer<int> buffer = sycl::make_buffer<opencl, int>(memory, context, ready);
    CHECK_EQ(buffer.size(), 100);
    CHECK(sycl::get_native<opencl>(buffer) == std::vector{memory});
    CL(clReleaseMemObject(memory));
    const sycl::event added = add_index(q, buffer);
    CHECK(!is_complete(ready) && !is_complete(added));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    sycl::host_accessor{buffer}[0] = -1;
  }
  CL(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, 400, values.data(), 0, nullptr, nullptr));
  CHECK(values[0] == -1 && values[99] == 109);
  CL(clReleaseEvent(written));
  CHECK(count_falls_to(memory, 1));
}

TEST_CASE("an event's native ones complete with its command, even one that is held back") {
  sycl::queue q{context, device};
  sycl::buffer<int> buffer{8};
  std::vector<cl_event> held_back;
  {
    const sycl::host_accessor hold{buffer};
    held_back = sycl::get_native<opencl>(add_index(q, buffer));
    cl_int status = CL_COMPLETE;
    CL(clGetEventInfo(held_back.at(0), CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, nullptr));
    CHECK(status > CL_COMPLETE);
  }
  CL(clWaitForEvents(held_back.size(), held_back.data()));
  sycl::event finished = add_index(q, buffer);
  finished.wait();
  for (const sycl::event &event : {finished, add_index(q, buffer)}) {
    const std::vector<cl_event> natives = sycl::get_native<opencl>(event);
    CL(clWaitForEvents(natives.size(), natives.data()));
    CL(clReleaseEvent(natives.at(0)));
  }
}

TEST_CASE("an event holds the user's until it goes, and reports its failure") {
  const cl_event native = clCreateUserEvent(own_context, nullptr);
  {
    const sycl::event event =
        sycl::make_event<opencl>(native, sycl::make_context<opencl>(own_context, rethrow));
    CHECK_EQ(get_reference_count(native), 2);
    CL(clSetUserEventStatus(native, CL_INVALID_VALUE));
    CHECK_THROWS(sycl::errc::invalid, event.wait_and_throw());
  }
  CHECK(count_falls_to(native, 1));
}

TEST_CASE("later commands follow what a host task leaves in the queue") {
  sycl::queue q{device};
  std::vector<int> values(256, 1);
  {
    sycl::buffer<int> buffer{values}, upper{buffer, 128, 128};
    add_index(q, buffer);
    q.submit([&](sycl::handler &h) {
      sycl::accessor data{upper, h};
      h.host_task([=](sycl::interop_handle native) {
        CHECK(native.get_native_device<opencl>() == device_id);
        const cl_mem memory = native.get_native_mem<opencl>(data).at(0);
        CL(clEnqueueCopyBuffer(native.get_native_queue<opencl>(), memory, memory, 0, 256, 256, 0,
                               nullptr, nullptr));
      });
    });
    add_index(q, buffer);
  }
  for (int i = 0; i < 256; ++i) CHECK_EQ(values[i], 1 + i + (i < 192 ? i : i - 64));
}

TEST_CASE("a native command's work lies between that of the commands around it") {
  sycl::queue q{device};
  sycl::buffer<int> buffer{128};
  q.submit([&](sycl::handler &h) { h.fill(sycl::accessor{buffer, h}, 1); });
  add_index(q, buffer);
  q.submit([&](sycl::handler &h) {
    sycl::accessor data{buffer, h};
    h.ext_codeplay_enqueue_native_command([=](sycl::interop_handle native) {
      const cl_mem memory = native.get_native_mem<opencl>(data).at(0);
      CL(clEnqueueCopyBuffer(native.get_native_queue<opencl>(), memory, memory, 0, 256, 256, 0,
                             nullptr, nullptr));
    });
  });
  add_index(q, buffer);
  const sycl::host_accessor result{buffer};
  for (int i = 0; i < 128; ++i) CHECK_EQ(result[i], 1 + i + i % 64);
}

TEST_CASE("a sub-buffer that is aligned as the device asks has native memory") {
  const std::size_t align = device.get_info<sycl::info::device::mem_base_addr_align>() / 8;
  sycl::buffer<char> whole{2 * align}, upper{whole, align, align};
  sycl::queue q{context, device, rethrow};
  q.submit([&](sycl::handler &h) {
    sycl::accessor data{upper, h};
    h.host_task([=](sycl::interop_handle task) { CHECK(task.get_native_mem<opencl>(data).at(0)); });
  });
  q.wait_and_throw();
}

TEST_CASE("an OpenCL kernel takes every kind of argument, and its dimensions in reverse") {
  const char *source = R"(
    kernel void place(global int *out, global const int *base, local int *shared, int step) {
      shared[get_local_id(0)] = *base + step * get_global_id(1);
      barrier(CLK_LOCAL_MEM_FENCE);
      out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = shared[0] + get_global_id(0);
    })";
  const cl_program program = clCreateProgramWithSource(own_context, 1, &source, nullptr, nullptr);
  CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  const cl_kernel native = clCreateKernel(program, "place", nullptr);
  const sycl::kernel kernel = sycl::make_kernel<opencl>(native, context);
  CHECK_EQ(get_reference_count(native), 2);
  CHECK(kernel.get_context() == context && sycl::get_native<opencl>(kernel) == native);
  CHECK_EQ(kernel.get_info<sycl::info::kernel::num_args>(), 4);
  CHECK(kernel.get_info<sycl::info::kernel_device_specific::work_group_size>(device) >= 4);

  sycl::queue q{context, device, rethrow};
  int *base = sycl::malloc_shared<int>(1, q);
  *base = 1000;
  sycl::buffer<int, 2> out{{3, 8}};
  const auto launch = [&](sycl::queue &to, sycl::range<2> group, auto... steps) {
    to.submit([&](sycl::handler &h) {
      h.set_args(sycl::accessor{out, h}, base, sycl::local_accessor<int>{4, h}, steps...);
      h.parallel_for(sycl::nd_range<2>{{3, 8}, group}, kernel);
    });
    to.wait_and_throw();
  };
  launch(q, {1, 4}, 100);
  CHECK_EQ(sycl::host_accessor{out}[2][7], 1207);

  sycl::queue elsewhere{device};
  CHECK_THROWS(sycl::errc::invalid, launch(elsewhere, {1, 4}, 100));
  sycl::queue foreign{[](const sycl::device &d) { return d.get_backend() != opencl; }};
  CHECK_THROWS(sycl::errc::kernel_not_supported, launch(foreign, {1, 4}, 100));
  CHECK_THROWS(sycl::errc::nd_range, launch(q, {2, 4}, 100));
  CHECK_THROWS(sycl::errc::kernel_argument, launch(q, {1, 4}, 100, 200));
  try {
    launch(q, {1, 4}, std::array<int, 9>{});
    CHECK(false);
  } catch (const sycl::exception &error) {
    CHECK_EQ(sycl::opencl::get_error_code(error), CL_INVALID_ARG_SIZE);
  }
  sycl::free(base, q);
}

cl_program new_program(const char *source) {
  return clCreateProgramWithSource(own_context, 1, &source, nullptr, nullptr);
}

TEST_CASE("OpenCL programs make bundles in any state, which link and give their kernels") {
  using state = sycl::bundle_state;
  const cl_program callee = new_program("int answer() { return 42; }");
  const cl_program caller =
      new_program("int answer(); kernel void ask(global int *out) { *out = answer(); }");
  const auto input = sycl::make_kernel_bundle<opencl, state::input>(caller, context);
  CHECK(!input.empty() && sycl::get_native<opencl>(input) == std::vector{caller});
  const auto linked =
      sycl::link({sycl::compile(input),
                  sycl::opencl::create_bundle<state::object>(context, {device}, {callee})});
  CHECK_THROWS(sycl::errc::invalid,
               sycl::make_kernel_bundle<opencl, state::input>(callee, context));

  const sycl::kernel_id id = linked.get_kernel_ids().at(0);
  CHECK(id.get_name() == std::string("ask") && linked.has_kernel(id, device));
  const sycl::kernel kernel = linked.get_kernel(id);
  CHECK(kernel.get_kernel_bundle() == linked);
  const cl_kernel native = sycl::get_native<opencl>(kernel);
  CHECK(sycl::opencl::create_bundle(context, {device}, {native}) == linked);
  CHECK(sycl::make_kernel<opencl>(native, context).get_kernel_bundle() == linked);

  sycl::buffer<int> out{1};
  sycl::queue{context, device}.submit([&](sycl::handler &h) {
    h.set_args(sycl::accessor{out, h});
    h.single_task(kernel);
  });
  CHECK_EQ(sycl::host_accessor{out}[0], 42);

  CHECK_THROWS(sycl::errc::invalid,
               sycl::make_kernel_bundle<opencl, state::executable>(new_program("?"), context));
  CHECK_THROWS(sycl::errc::invalid,
               sycl::make_kernel_bundle<opencl, state::object>(callee, sycl::context{device}));
}

constexpr cl_image_format bytes_format{CL_RGBA, CL_UNSIGNED_INT8};

cl_mem new_image(const cl_image_format &format, void *pixels, cl_mem_object_type kind) {
  const cl_image_desc desc{kind, 3, 2, 2, 0, 0, 0, 0, 0, {}};
  return clCreateImage(own_context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels, nullptr);
}

sycl::uchar4 pixel_of(cl_mem image, std::size_t x, std::size_t y, std::size_t z) {
  const std::size_t at[] = {x, y, z}, one[] = {1, 1, 1};
  const cl_command_queue queue = new_queue();
  sycl::uchar4 pixel(0);
  CL(clEnqueueReadImage(queue, image, CL_TRUE, at, one, 0, 0, &pixel, 0, nullptr, nullptr));
  CL(clReleaseCommandQueue(queue));
  return pixel;
}

// Adds 100 to the pixel at (2, 1, 1).
void brighten(sycl::queue &q, sycl::unsampled_image<3> &image) {
  q.submit([&](sycl::handler &h) {
    const auto pixels = image.get_access<sycl::uint4>(h);
    const sycl::int4 at(2, 1, 1, 0);
    h.single_task([=] { pixels.write(at, pixels.read(at) + 100); });
  });
}

TEST_CASE("an image starts from the user's when that is ready, and ends there") {
  std::vector<sycl::uchar4> pixels;
  for (std::uint8_t i = 0; i < 12; ++i) pixels.emplace_back(i);
  const cl_mem volume = new_image(bytes_format, pixels.data(), CL_MEM_OBJECT_IMAGE3D);
  const cl_event gate = clCreateUserEvent(own_context, nullptr);
  {
    sycl::queue q{context, device};
    auto image = sycl::make_unsampled_image<opencl, 3>(volume, context,
                                                       sycl::make_event<opencl>(gate, context));
    CHECK(image.get_range() == sycl::range(3, 2, 2) && image.get_pitch() == sycl::range(12, 24));
    brighten(q, image);
    CHECK(sycl::get_native<opencl>(image) == std::vector{volume});
    CL(clReleaseMemObject(volume));
    CHECK(!q.khr_empty());
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
  }
  CHECK(pixel_of(volume, 2, 1, 1).x() == 111 && pixel_of(volume, 1, 1, 0).w() == 4);
  CHECK(count_falls_to(volume, 1));

  const sycl::image_sampler sampler{sycl::addressing_mode::clamp_to_edge,
                                    sycl::coordinate_normalization_mode::unnormalized,
                                    sycl::filtering_mode::nearest};
  const cl_mem plane = new_image(bytes_format, pixels.data(), CL_MEM_OBJECT_IMAGE2D);
  auto sampled = sycl::make_sampled_image<opencl, 2>(plane, context, sampler);
  CHECK_EQ(sampled.get_host_access<sycl::uint4>().read(sycl::float2(9, 9)).x(), 5);

  const cl_mem red = new_image({CL_R, CL_FLOAT}, pixels.data(), CL_MEM_OBJECT_IMAGE2D);
  CHECK_THROWS(sycl::errc::feature_not_supported,
               sycl::make_unsampled_image<opencl, 2>(red, context));
  CHECK_THROWS(sycl::errc::invalid, sycl::make_unsampled_image<opencl, 2>(volume, context));
  CHECK_THROWS(sycl::errc::invalid,
               sycl::make_unsampled_image<opencl, 2>(plane, sycl::context{device}));
}

TEST_CASE("host tasks, OpenCL kernels and get_native see a SYCL image as one of OpenCL's") {
  const cl_program program = new_program(R"(
    kernel void look(read_only image3d_t in, global uint *out) {
      *out = read_imageui(in, (int4)(2, 1, 1, 0)).x;
    })");
  CL(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  const auto look = sycl::make_kernel<opencl>(clCreateKernel(program, "look", nullptr), context);

  sycl::queue q{context, device, rethrow};
  std::uint8_t padded[2][3][16];
  std::memset(padded, 9, sizeof padded);
  {
    sycl::unsampled_image<3> image(padded, sycl::image_format::r8g8b8a8_uint, {3, 2, 2}, {16, 48});
    CHECK(sycl::get_native<opencl>(image).empty());
    brighten(q, image);
    const cl_mem native = sycl::get_native<opencl>(image).at(0);
    CHECK_EQ(pixel_of(native, 2, 1, 1).x(), 109);

    q.submit([&](sycl::handler &h) {
      const auto pixels = image.get_access<sycl::uint4, sycl::access_mode::write>(h);
      h.host_task([=](sycl::interop_handle task) {
        CHECK(task.get_native_mem<opencl>(pixels) == std::vector{native});
        const std::size_t at[] = {2, 0, 1}, column[] = {1, 2, 1};
        const cl_uint color[] = {1, 2, 3, 4};
        CL(clEnqueueFillImage(task.get_native_queue<opencl>(), native, color, at, column, 0,
                              nullptr, nullptr));
      });
    });
    brighten(q, image);
    sycl::buffer<unsigned> seen{1};
    q.submit([&](sycl::handler &h) {
      h.set_args(image.get_access<const sycl::uint4>(h), sycl::accessor{seen, h});
      h.single_task(look);
    });
    q.wait_and_throw();
    CHECK_EQ(sycl::host_accessor{seen}[0], 101);
    CL(clReleaseMemObject(native));
  }
  CHECK(padded[1][0][9] == 2 && padded[1][1][11] == 104);
  CHECK(padded[1][1][7] == 9 && padded[1][1][12] == 9 && padded[0][2][0] == 9);

  sycl::unsampled_image<2> vast(sycl::image_format::r8g8b8a8_uint, {1 << 20, 1});
  q.submit([&](sycl::handler &h) {
    const auto pixels = vast.get_access<sycl::uint4>(h);
    h.host_task([=](sycl::interop_handle task) { task.get_native_mem<opencl>(pixels); });
  });
  CHECK_THROWS(sycl::errc::feature_not_supported, q.wait_and_throw());
}

TEST_CASE("an executable bundle of SYCL kernels gives an OpenCL program and kernel for each") {
  const auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(context);
  const std::vector<cl_program> programs = sycl::get_native<opencl>(bundle);
  CHECK_EQ(programs.size(), 3);
  const cl_kernel kernel = sycl::get_native<opencl>(bundle.get_kernel(bundle.get_kernel_ids()[0]));
  cl_program owner = nullptr;
  CL(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof owner, &owner, nullptr));
  CHECK(owner == programs.at(0));
  CL(clReleaseKernel(kernel));
  for (const cl_program program : programs) CL(clReleaseProgram(program));
}

constexpr sycl::specialization_id<int> number(0);

TEST_CASE("a bundle's OpenCL program stays valid while many others are built") {
  sycl::queue q{context, device};
  sycl::buffer<int> seen{1};
  const auto bundle =
      sycl::get_kernel_bundle<class Number, sycl::bundle_state::executable>(context);
  for (int value = 1; value <= 20; ++value)
    q.submit([&](sycl::handler &h) {
      const sycl::accessor out{seen, h};
      h.set_specialization_constant<number>(value);
      h.single_task<class Number>(
          [=](sycl::kernel_handler own) { out[0] = own.get_specialization_constant<number>(); });
    });
  CHECK_EQ(sycl::host_accessor{seen}[0], 20);
  CL(clReleaseProgram(sycl::get_native<opencl>(bundle).at(0)));
}

TEST_CASE("exit does not wait for a command behind an event that nobody completes") {
  sycl::queue q{context, device};
  const sycl::event never =
      sycl::make_event<opencl>(clCreateUserEvent(own_context, nullptr), context);
  CHECK(!is_complete(q.submit([&](sycl::handler &h) {
    h.depends_on(never);
    h.host_task([] { std::abort(); });
  })));
}

int main() { return check::run_cases(); }
