model: openai-compatible:test
baseUrl: ${MODEL_URL}
price: {input: 1, output: 2}
