// Left at its default, validatorUrl sends the API's address to swagger.io.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#docs", validatorUrl: null, deepLinking: true });
