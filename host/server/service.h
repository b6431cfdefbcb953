#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/cors.h"
#include "server/http.h"
#include "server/repository.h"

namespace ferry::server {

/// Sends each request to its route, turns errors into answers, and counts and logs them.
class Service : public Handler {
 public:
  struct Settings {
    std::uint64_t largest_body = HttpServer::Settings().largest_body;
    bool allow_loading = false;
    std::vector<std::string> origins = {};  // Whose pages may call it.
  };

  Service(const Settings& settings, Repository& repository)
      : settings_(settings), cors_(settings.origins), repository_(repository) {}

  HttpResponse answer(HttpRequest& request, Client& client) override;
  HttpResponse refuse(const HttpRequest& request, Status status, std::string_view why) override;

 private:
  struct Route;

  HttpResponse answer_for_server(const HttpRequest& request) const;
  HttpResponse answer_for_repository(const HttpRequest& request, const Route& route);
  HttpResponse answer_for_model(const HttpRequest& request, const Route& route,
                                Client& client) const;
  HttpResponse finished(const HttpRequest& request, HttpResponse response) const;

  const Settings settings_;
  const Cors cors_;
  Repository& repository_;
};

}  // namespace ferry::server
