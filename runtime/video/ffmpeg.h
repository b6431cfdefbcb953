#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libswscale/swscale.h>
}

#include <string>
#include <string_view>

#include "base/on_demand.h"
#include "base/owned.h"

// FFmpeg's C interface, loaded at its first use, with errors that throw.

namespace ferry::video {

struct Ffmpeg {
  Ffmpeg();

  OnDemandLibrary formats{FERRY_LIBAVFORMAT, "video"};  // With libavcodec and libavutil.
  OnDemandLibrary scaling{FERRY_LIBSWSCALE, "video"};

  FERRY_IMPORT(formats, av_buffer_pool_get);
  FERRY_IMPORT(formats, av_buffer_pool_init);
  FERRY_IMPORT(formats, av_buffer_pool_uninit);
  FERRY_IMPORT(formats, av_buffer_unref);
  FERRY_IMPORT(formats, av_dict_free);
  FERRY_IMPORT(formats, av_dict_set);
  FERRY_IMPORT(formats, av_find_best_stream);
  FERRY_IMPORT(formats, av_find_input_format);
  FERRY_IMPORT(formats, av_frame_alloc);
  FERRY_IMPORT(formats, av_frame_free);
  FERRY_IMPORT(formats, av_frame_get_buffer);
  FERRY_IMPORT(formats, av_frame_get_side_data);
  FERRY_IMPORT(formats, av_frame_make_writable);
  FERRY_IMPORT(formats, av_freep);
  FERRY_IMPORT(formats, av_guess_frame_rate);
  FERRY_IMPORT(formats, av_guess_sample_aspect_ratio);
  FERRY_IMPORT(formats, av_interleaved_write_frame);
  FERRY_IMPORT(formats, av_log_set_callback);
  FERRY_IMPORT(formats, av_malloc);
  FERRY_IMPORT(formats, av_packet_alloc);
  FERRY_IMPORT(formats, av_packet_free);
  FERRY_IMPORT(formats, av_packet_rescale_ts);
  FERRY_IMPORT(formats, av_packet_unref);
  FERRY_IMPORT(formats, av_read_frame);
  FERRY_IMPORT(formats, av_strerror);
  FERRY_IMPORT(formats, av_write_trailer);
  FERRY_IMPORT(formats, avcodec_alloc_context3);
  FERRY_IMPORT(formats, avcodec_find_decoder);
  FERRY_IMPORT(formats, avcodec_find_encoder);
  FERRY_IMPORT(formats, avcodec_free_context);
  FERRY_IMPORT(formats, avcodec_get_name);
  FERRY_IMPORT(formats, avcodec_open2);
  FERRY_IMPORT(formats, avcodec_parameters_from_context);
  FERRY_IMPORT(formats, avcodec_parameters_to_context);
  FERRY_IMPORT(formats, avcodec_receive_frame);
  FERRY_IMPORT(formats, avcodec_receive_packet);
  FERRY_IMPORT(formats, avcodec_send_frame);
  FERRY_IMPORT(formats, avcodec_send_packet);
  FERRY_IMPORT(formats, avformat_alloc_context);
  FERRY_IMPORT(formats, avformat_alloc_output_context2);
  FERRY_IMPORT(formats, avformat_close_input);
  FERRY_IMPORT(formats, avformat_find_stream_info);
  FERRY_IMPORT(formats, avformat_free_context);
  FERRY_IMPORT(formats, avformat_new_stream);
  FERRY_IMPORT(formats, avformat_open_input);
  FERRY_IMPORT(formats, avformat_write_header);
  FERRY_IMPORT(formats, avio_alloc_context);
  FERRY_IMPORT(formats, avio_closep);
  FERRY_IMPORT(formats, avio_context_free);
  FERRY_IMPORT(formats, avio_open);
  FERRY_IMPORT(formats, avio_size);
#if LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 15, 100)
  FERRY_IMPORT(formats, av_packet_side_data_get);
#else
  FERRY_IMPORT(formats, av_stream_get_side_data);
#endif
  FERRY_IMPORT(scaling, sws_freeContext);
  FERRY_IMPORT(scaling, sws_getCoefficients);
  FERRY_IMPORT(scaling, sws_getColorspaceDetails);
  FERRY_IMPORT(scaling, sws_getContext);
  FERRY_IMPORT(scaling, sws_scale);
  FERRY_IMPORT(scaling, sws_setColorspaceDetails);
};

/// Throws `unsupported` if the libraries are not installed.
const Ffmpeg& ffmpeg();

/// Options for one call, which takes those that it knows.
class Settings {
 public:
  Settings() = default;
  ~Settings() { av_.av_dict_free(&entries_); }
  Settings(const Settings&) = delete;
  Settings& operator=(const Settings&) = delete;

  void set(const char* key, const char* value) { av_.av_dict_set(&entries_, key, value, 0); }
  AVDictionary** get() { return &entries_; }

 private:
  const Ffmpeg& av_ = ffmpeg();
  AVDictionary* entries_ = nullptr;
};

/// FFmpeg's log is never printed. This takes the first error that `author`, or else anything, wrote
/// there on this thread while it lived: that often says more than a status does.
class LoggedError {
 public:
  explicit LoggedError(const void* author = nullptr);
  ~LoggedError();
  LoggedError(const LoggedError&) = delete;
  LoggedError& operator=(const LoggedError&) = delete;

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  friend struct Ffmpeg;
  static void hear(void* author, int level, const char* format, va_list arguments);

  const void* author_;
  std::string text_;
};

std::string describe_status(int status);

/// Throws "`failure`: the reason" if the status is an error.
void check_status(int status, ErrorCode code, std::string_view failure);

}  // namespace ferry::video
