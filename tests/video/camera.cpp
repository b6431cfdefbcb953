// Stands in for a Video4Linux driver, beneath FFmpeg's own reader. Loaded with LD_PRELOAD, it makes
// a camera of $CAMERA, a link to /dev/zero. That gives the files 0, 1, 2 and so on of the folder
// $CAMERA_FRAMES, and is then unplugged. $CAMERA_FORMAT is such as "YUYV 64 48".

#include <dlfcn.h>
#include <linux/videodev2.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <sstream>
#include <string>

namespace {

constexpr unsigned kBuffers = 4;
constexpr unsigned kBufferBytes = 1 << 16;
constexpr unsigned kFramesASecond = 50;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Like a real one, it answers any request for a format with the one that it has.
v4l2_pix_format only_format() {
  v4l2_pix_format format{.field = V4L2_FIELD_NONE};
  std::string code;
  std::istringstream(setting("CAMERA_FORMAT")) >> code >> format.width >> format.height;
  format.pixelformat = v4l2_fourcc(code.at(0), code.at(1), code.at(2), code.at(3));
  return format;
}

/// Puts memory behind the descriptor, so that the buffers can be mapped.
int attach_buffers(int device) {
  const int memory = memfd_create("camera", 0);
  const bool done =
      ftruncate(memory, off_t{kBuffers} * kBufferBytes) == 0 && dup2(memory, device) >= 0;
  close(memory);
  return done ? 0 : ENOMEM;
}

int capture(int device, std::deque<unsigned>& queued, v4l2_buffer& buffer) {
  static unsigned frames = 0;
  std::ifstream file(setting("CAMERA_FRAMES") + "/" + std::to_string(frames), std::ios::binary);
  if (!file) return ENODEV;
  if (queued.empty()) return EINVAL;
  usleep(1'000'000 / kFramesASecond);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  buffer.index = queued.front();
  queued.pop_front();
  buffer.bytesused =
      pwrite(device, bytes.view().data(), bytes.view().size(), off_t{buffer.index} * kBufferBytes);
  // The driver's clock started long before the first frame.
  buffer.timestamp = {.tv_sec = 5000 + frames / kFramesASecond,
                      .tv_usec = suseconds_t{frames % kFramesASecond} * 1'000'000 / kFramesASecond};
  ++frames;
  return 0;
}

/// Returns an errno.
int answer(int device, unsigned request, void* argument) {
  static std::deque<unsigned> queued;
  auto* const buffer = static_cast<v4l2_buffer*>(argument);
  switch (request) {
    case VIDIOC_QUERYCAP:
      *static_cast<v4l2_capability*>(argument) = {.capabilities =
                                                      V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING};
      return attach_buffers(device);
    case VIDIOC_G_INPUT:
      *static_cast<int*>(argument) = 0;
      return 0;
    case VIDIOC_G_FMT:
    case VIDIOC_S_FMT:
      static_cast<v4l2_format*>(argument)->fmt.pix = only_format();
      return 0;
    case VIDIOC_G_PARM:
      static_cast<v4l2_streamparm*>(argument)->parm.capture.timeperframe = {1, kFramesASecond};
      return 0;
    case VIDIOC_REQBUFS:
      static_cast<v4l2_requestbuffers*>(argument)->count = kBuffers;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = kBufferBytes;
      buffer->m.offset = buffer->index * kBufferBytes;
      return 0;
    case VIDIOC_QBUF:
      queued.push_back(buffer->index);
      return 0;
    case VIDIOC_DQBUF:
      return capture(device, queued, *buffer);
    case VIDIOC_ENUMINPUT:
    case VIDIOC_S_INPUT:
    case VIDIOC_STREAMON:
    case VIDIOC_STREAMOFF:
      return 0;
    default:
      return ENOTTY;
  }
}

template <class Function>
Function* next(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// The labels give them the C library's names without meeting its declarations.
#pragma GCC visibility push(default)
extern "C" char* camera_realpath(const char* path, char* room) __asm__("realpath");
extern "C" int camera_ioctl(int device, unsigned long request, ...) __asm__("ioctl");
#pragma GCC visibility pop

char* camera_realpath(const char* path, char* room) {
  constexpr char kNode[] = "/dev/video0";
  if (path == setting("CAMERA")) {
    return room == nullptr ? strdup(kNode)
                           : static_cast<char*>(std::memcpy(room, kNode, sizeof kNode));
  }
  // dlsym() may find the old version, which needs room.
  if (room == nullptr) return canonicalize_file_name(path);
  return next<decltype(camera_realpath)>("realpath")(path, room);
}

int camera_ioctl(int device, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if (_IOC_TYPE(request) != 'V') {
    return next<decltype(camera_ioctl)>("ioctl")(device, request, argument);
  }
  errno = answer(device, static_cast<unsigned>(request), argument);
  return errno == 0 ? 0 : -1;
}
