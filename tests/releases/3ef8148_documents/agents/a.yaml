model: openai-compatible:test
baseUrl: ${MODEL_URL}
instructions: Help.
rag: {documents: [help/], vectorStore: {embeddingModel: none}}
tools:
  stock: {description: Stock., parameters: {item: {type: string}}, table: stock.xlsx}
  staff: {description: Staff., table: staff.csv}
  read: {builtin: readFile, folder: files}
