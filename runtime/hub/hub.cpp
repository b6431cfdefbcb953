#include "hub/hub.h"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "base/environment.h"
#include "base/fail.h"
#include "base/file.h"
#include "cache/checksum.h"
#include "hub/refusals.h"

namespace ferry::hub {
namespace fs = std::filesystem;
namespace {

bool is_commit(std::string_view text) {
  return text.size() == cache::kSha1Digits && cache::is_hexadecimal(text);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string replace_slashes(std::string_view text, std::string_view with) {
  std::string replaced;
  for (const char& letter : text) replaced += letter == '/' ? with : std::string_view(&letter, 1);
  return replaced;
}

std::string first_word(const fs::path& file) {
  if (!is_file(file)) return "";
  const std::string text = read_file(file, 4096);
  return text.substr(0, text.find_first_of(" \r\n"));
}

/// Notes are a convenience: without them, the hub is asked again.
void write_note(const fs::path& file, std::string_view text) {
  cache::Cache(file.parent_path()).store(file, [&](const fs::path&) {
    write_file(file, bytes_of(text));
  });
}

long timeout_seconds() {
  constexpr long kDefault = 30;
  constexpr long kLongest = 3600;
  const std::string text = variable({"HF_HUB_DOWNLOAD_TIMEOUT"}).value_or("");
  const long chosen = std::strtol(text.c_str(), nullptr, 10);
  return chosen > 0 ? std::min(chosen, kLongest) : kDefault;
}

/// The checksum becomes a file's name, so nothing else may pass for one.
std::string checksum_in(const HttpResponse& response, const std::string& url) {
  std::string tag = response.header("x-linked-etag");
  if (tag.empty()) tag = response.header("etag");
  if (tag.starts_with("W/")) tag.erase(0, 2);
  std::erase(tag, '"');
  if (is_commit(tag) || (tag.size() == cache::kSha256Digits && cache::is_hexadecimal(tag)))
    return tag;
  fail(ErrorCode::io, "{} comes with no checksum\ncheck that HF_ENDPOINT is a Hugging Face hub",
       url);
}

}  // namespace

Hub::Hub(Access access)
    : access_(std::move(access)),
      home_(path_variable({"HF_HOME"}).value_or(user_cache_folder() / "huggingface")),
      root_(path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}).value_or(home_ / "hub")),
      endpoint_(variable({"HF_ENDPOINT"}).value_or("https://huggingface.co")) {
  if (variable_is_on("HF_HUB_OFFLINE")) access_.network = false;
  while (endpoint_.ends_with('/')) endpoint_.pop_back();
}

fs::path Hub::folder(const std::string& repository) const {
  return root_ / fmt::format("models--{}", replace_slashes(repository, "--"));
}

fs::path Hub::path(const PinnedFile& file) const {
  return folder(file.repository) / "snapshots" / file.revision / file.name;
}

HttpRequest Hub::request(const PinnedFile& file) const {
  if (!access_.network) {
    fail(ErrorCode::not_found,
         "{} of {} is not in {}, or is damaged, and Ferry is offline\n"
         "run once with the network, or give a folder",
         file.name, file.repository, root_.string());
  }
  if (!endpoint_.starts_with("https://") && !endpoint_.starts_with("http://")) {
    fail(ErrorCode::invalid_argument, "HF_ENDPOINT is \"{}\", not an https:// address", endpoint_);
  }
  HttpRequest request = {.url = fmt::format("{}/{}/resolve/{}/{}", endpoint_, file.repository,
                                            replace_slashes(file.revision, "%2F"), file.name),
                         .timeout_seconds = timeout_seconds()};
  if (!variable_is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) {
    const std::optional<std::string> token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
    request.token = token ? token->substr(0, token->find_first_of(" \r\n"))
                          : first_word(path_variable({"HF_TOKEN_PATH"}).value_or(home_ / "token"));
  }
  return request;
}

/// The hub's redirect to a large file's storage already holds the answer. Others are followed.
HttpResponse Hub::describe(const PinnedFile& file) const {
  constexpr int kMaxRedirects = 10;
  HttpRequest next = request(file);
  Backoff backoff(kAttempts, access_.progress);
  for (int redirects = 0;; ++redirects) {
    HttpResponse response = with_or_without_token(next, http_head);
    while (is_busy(response) && backoff.wait_after(response)) {
      response = with_or_without_token(next, http_head);
    }
    if (!response.redirect.starts_with("http") || !response.header("x-linked-etag").empty() ||
        redirects == kMaxRedirects) {
      return response;
    }
    next.url = response.redirect;
    if (!next.url.starts_with(endpoint_ + '/')) next.token.clear();
  }
}

Download Hub::job(const PinnedFile& file, const std::string& checksum) const {
  const fs::path repository = folder(file.repository);
  return {.request = request(file),
          .title = fmt::format("{}/{}", file.repository, file.name),
          .checksum = checksum,
          .file = repository / "blobs" / checksum,
          .lock = root_ / ".locks" / repository.filename() / (checksum + ".lock")};
}

void Hub::link(const fs::path& blob, const PinnedFile& file) const {
  const fs::path entry = path(file);
  const fs::path fresh = entry.parent_path() / fmt::format(".{:08x}", std::random_device{}());
  std::error_code error;
  fs::create_directories(entry.parent_path(), error);
  fs::create_symlink(blob.lexically_relative(entry.parent_path()), fresh, error);
  if (error) fs::copy_file(blob, fresh, error);  // Not every file system has links.
  if (!error) fs::rename(fresh, entry, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(fresh, ignored);
  fail(ErrorCode::io, "{}: cannot write: {}", entry.string(), error.message());
}

fs::path Hub::fetch(const PinnedFile& file, Effort effort) const {
  fs::path entry = path(file);
  if (is_file(entry) && cache::file_sha256(entry, access_.cache) == file.sha256) return entry;

  Download pinned = job(file, file.sha256);
  if (effort == Effort::brief) {
    pinned.attempts = 1;
    pinned.request.timeout_seconds = 5;
  }
  try {
    download(pinned, access_.progress);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::not_found) throw;
    // Some mirrors keep only the main branch. The checksum says whether that is the same file.
    pinned.request.url = request({file.repository, "main", file.name}).url;
    download(pinned, access_.progress);
  }
  link(pinned.file, file);
  cache::file_sha256(entry, access_.cache);  // So that the next start is warm.
  return entry;
}

std::string Hub::commit(const std::string& repository, const std::string& revision) const {
  if (is_commit(revision)) return revision;
  const fs::path reference = folder(repository) / "refs" / revision;
  std::string commit = first_word(reference);
  if (is_commit(commit)) return commit;

  const PinnedFile file = {repository, revision, "config.json"};
  const HttpResponse response = describe(file);
  check_response(response, request(file).url);
  commit = response.header("x-repo-commit");
  if (!is_commit(commit)) {
    fail(ErrorCode::io, "{} names no commit\ncheck that HF_ENDPOINT is a Hugging Face hub",
         request(file).url);
  }
  write_note(reference, commit);
  return commit;
}

std::optional<fs::path> Hub::fetch_if_any(const std::string& repository, const std::string& commit,
                                          const std::string& name) const {
  const PinnedFile file = {repository, commit, name};
  fs::path entry = path(file);
  if (is_file(entry)) {
    std::error_code ignored;
    const std::string blob = fs::read_symlink(entry, ignored).filename();
    if (blob.size() == cache::kSha256Digits) return fetch({repository, commit, name, blob});
    if (blob.size() != cache::kSha1Digits || cache::git_blob_sha1(entry) == blob) return entry;
  }
  const fs::path known_missing = folder(repository) / ".no_exist" / commit / name;
  if (is_file(known_missing)) return std::nullopt;

  const HttpResponse response = describe(file);
  // Every client of the cache believes a marker for good, and any proxy can answer 404.
  if (response.status == 404 && response.header("x-error-code") == "EntryNotFound") {
    if (response.header("x-repo-commit") == commit) write_note(known_missing, "");
    return std::nullopt;
  }
  const std::string url = request(file).url;
  check_response(response, url);
  const Download wanted = job(file, checksum_in(response, url));
  download(wanted, access_.progress);
  link(wanted.file, file);
  return entry;
}

}  // namespace ferry::hub
