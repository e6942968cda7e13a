name: Test and publish the book

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    env:
      RECSYS_DATA: ${{ github.workspace }}/_build/data
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/cache@v4
        with:
          path: _build/data
          key: data-${{ hashFiles('recsys/data/manifest.tsv') }}
      - name: Install PyTorch without CUDA
        run: |
          python -m venv .venv
          .venv/bin/pip install --no-deps "$(grep ^torch== constraints.txt)" \
            --index-url https://download.pytorch.org/whl/cpu
      - run: make .venv/has-encoder .venv/has-pdf lint test
      - run: make book
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
