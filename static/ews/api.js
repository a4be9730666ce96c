SwaggerUIBundle({
  dom_id: "#calls",
  url: document.getElementById("calls").dataset.schema,
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = csrfToken();
    return request;
  },
});
